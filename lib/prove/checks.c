#include "prove/checks.h"

#include "hosts/emulation.h"
#include "verify/probe.h"
#include "verify/verify.h"

gboolean img_checks_require_gpu(ImgHosts *hosts, ImgTask *task, const ImgPlatform *platform,
                                const ImgSpec *spec, GError **error)
{
    if (hosts->gpu_policy != IMG_GPU_REQUIRED)
        return TRUE;

    const ImgGpuAccess *gpu = img_hosts_gpu(hosts, task, IMG_TEST_ENGINE, platform, spec, error);
    if (!gpu)
        return FALSE;
    if (gpu->why_not)
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "a GPU is required, and none can be attached (%s)", gpu->why_not);
    return TRUE;
}

typedef struct {
    ImgHosts *hosts;
    const ImgChecksRequest *request;
} GpuNeed;

static const ImgGpuAccess *find_gpu(ImgTask *task, void *data, GError **error)
{
    const GpuNeed *need = data;
    const ImgChecksRequest *request = need->request;
    return img_hosts_gpu(need->hosts, task, request->role, request->platform, request->spec, error);
}

ImgOutcome *img_checks_run(ImgHosts *hosts, ImgTask *task, const ImgChecksRequest *request)
{
    img_task_say(task, IMG_EVENT_STAGE, "check");
    const ImgLocalImage *image = request->image;
    GError *cause = NULL;
    ImgEngine *engine = img_hosts_engine(hosts, task, request->role, request->platform, &cause);
    if (!engine || !img_emulation_try(hosts, engine, task, image, &cause))
        return img_new(ImgOutcome, .error = cause);

    ImgVerify verify = {
        .workspace = hosts->workspace,
        .spec = request->spec,
        .engine = engine,
        .image = image,
        .owner = hosts->owner,
        .find_gpu = find_gpu,
        .data = &(GpuNeed){hosts, request},
        .gpu_required = request->final && hosts->gpu_policy == IMG_GPU_REQUIRED,
        .is_emulated = img_emulation_is_needed(engine, task, img_probe_arch(image->architecture)),
        .containers = hosts->containers,
        .gpu_turns = hosts->gpu_turns,
        .only = img_count(request->only) > 0 ? request->only : NULL,
        .left_out = request->left_out,
        .inventory = request->inventory};
    return img_verify_run(task, &verify);
}
