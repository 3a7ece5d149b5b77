/* verify/attach.h: finding a way to give a container the GPU. */
#pragma once

#include "engine/engine.h"

/* @route is the catalog's gpu_attach, or NULL. Returns {route, host_config, library_path} if one
 * works, else {why_not}; NULL only if the engine is lost or the task stops. */
json_t *img_attach_find(ImgEngine *engine, ImgTask *task, const char *route, gboolean rocm,
                        const char *owner, GError **error);
