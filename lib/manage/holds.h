/* manage/holds.h: the rollbacks that are in force. */
#pragma once

#include "pipeline/session.h"

/* Adds to @holds each name of the catalog whose `latest` a rollback has moved -> the build that it
 * holds. A name that cannot be looked up fails it, but does not stop the rest. */
gboolean img_holds_find(ImgSession *session, ImgTask *task, ImgMap *holds, GError **error);
