#include "pipeline/test.h"

#include "pipeline/emulation.h"
#include "verify/probe.h"
#include "verify/verify.h"

gboolean img_test_require_gpu(ImgSession *session, ImgTask *task, const ImgSpec *spec,
                              GError **error)
{
    if (session->gpu_policy != IMG_GPU_REQUIRED)
        return TRUE;
    const ImgPlatform *platform = spec->foreign ? img_at(session->platforms, 0) : spec->platform;
    const ImgGpuAccess *gpu =
        img_session_gpu(session, task, IMG_TEST_ENGINE, platform, spec, error);
    if (!gpu)
        return FALSE;
    if (gpu->why_not)
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "a GPU is required, and none can be attached (%s)", gpu->why_not);
    return TRUE;
}

typedef struct {
    ImgSession *session;
    const ImgTestRequest *request;
} GpuNeed;

static const ImgGpuAccess *find_gpu(ImgTask *task, void *data, GError **error)
{
    const GpuNeed *need = data;
    const ImgTestRequest *request = need->request;
    return img_session_gpu(need->session, task, request->role, request->platform, request->spec,
                           error);
}

ImgOutcome *img_test_image(ImgSession *session, ImgTask *task, const ImgTestRequest *request)
{
    img_task_say(task, IMG_EVENT_STAGE, "check");
    const ImgLocalImage *image = request->image;
    GError *cause = NULL;
    ImgEngine *engine = img_session_engine(session, task, request->role, request->platform, &cause);
    if (!engine || !img_emulation_try(session, engine, task, image, &cause))
        return g_memdup2(&(ImgOutcome){.error = cause}, sizeof(ImgOutcome));

    ImgVerify verify = {
        .workspace = session->workspace,
        .spec = request->spec,
        .engine = engine,
        .image = image,
        .owner = session->owner,
        .find_gpu = find_gpu,
        .data = &(GpuNeed){session, request},
        .gpu_required = request->final && session->gpu_policy == IMG_GPU_REQUIRED,
        .is_emulated = img_emulation_is_needed(engine, task, img_probe_arch(image->architecture)),
        .containers = session->containers,
        .gpu_turns = session->gpu_turns,
        .only = img_count(session->options.only) > 0 ? session->options.only : NULL,
        .left_out = request->left_out,
        .inventory = request->inventory || session->options.inventory};
    return img_verify_run(task, &verify);
}
