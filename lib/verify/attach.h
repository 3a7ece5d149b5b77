/* verify/attach.h: finding a way to give a container the GPU. */
#pragma once

#include "engine/engine.h"

typedef struct {
    const char *route;  /* The catalog's gpu_attach, or NULL. */
    const char *device; /* An index or a UUID; NULL for all, of which the checks use the first. */
    gboolean rocm;
} ImgGpuChoice;

/* Returns {route, host_config, environment, library_path} if a way works, else {why_not}; NULL only
 * if the engine is lost or the task stops. */
json_t *img_attach_find(ImgEngine *engine, ImgTask *task, const ImgGpuChoice *choice,
                        const char *owner, GError **error);
