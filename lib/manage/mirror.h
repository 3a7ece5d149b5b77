/* manage/mirror.h: keeping a copy of every locked image in the catalog's `mirror`. */
#pragma once

#include "pipeline/session.h"
#include "sync/sync.h"

/* Whether the mirror has @pin now. FALSE with @error set if that cannot be told. */
gboolean img_mirror_has(ImgSession *session, ImgTask *task, const ImgPin *pin, GError **error);

/* Copies what @lock pins, and marks in it each pin that is safely there. The caller owns the
 * result. */
ImgSyncResult *img_mirror_fill(ImgSession *session, ImgTask *parent, ImgLock *lock);
