/* engine/transfer.h: images into and out of an engine, as archives. */
#pragma once

#include "core/stream.h"
#include "engine/engine.h"

gboolean img_transfer_load(ImgEngine *engine, ImgTask *task, ImgStream archive, GError **error);

/* The classic store first writes all the image's layers to its own disk, the base's too. */
gboolean img_transfer_save(ImgEngine *engine, ImgTask *task, const char *id, ImgStreamFunc take,
                           void *data, GError **error);
