/* verify/attach.h: finding a way to give a container the GPU. */
#pragma once

#include "config/settings.h"
#include "engine/container.h"

typedef struct {
    ImgGpuRoute route;
    const char *device; /* An index or a UUID; NULL for all, of which the checks use the first. */
    gboolean rocm;
} ImgGpuChoice;

typedef struct {
    char *why_not; /* NULL if a way works. The rest then says how. */
    ImgGpuRoute route;
    ImgDevices devices;
    ImgMap *environment;      /* May be NULL. */
    const char *library_path; /* Where the driver is mapped to, or NULL. */
    const char *trouble;      /* Why CUDA will not start all the same, with the remedy; or NULL. */
} ImgGpuAccess;

/* NULL only if the engine is lost or the task stops. */
ImgGpuAccess *img_attach_find(ImgEngine *engine, ImgTask *task, const ImgGpuChoice *choice,
                              const char *owner, GError **error);

ImgGpuAccess *img_gpu_access_new_none(const char *why_not);

void img_gpu_access_free(ImgGpuAccess *access);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgGpuAccess, img_gpu_access_free)
