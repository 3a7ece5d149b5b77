/* sync/upload.h: putting a blob into a registry, by a mount if it allows one. */
#pragma once

#include "sync/store.h"

/* A store's put_blob. */
gboolean img_upload_blob(ImgStore *store, ImgTask *task, const ImgDescriptor *descriptor,
                         const char *holder, ImgBlobSource source, void *data, GError **error);
