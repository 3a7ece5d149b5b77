#include "verify/outcome.h"

#include "core/text.h"

const char *img_verdict_name(ImgVerdict verdict)
{
    static const char *const names[] = {[IMG_VERDICT_PASSED] = "passed",
                                        [IMG_VERDICT_PASSED_WITHOUT_GPU] = "passed-without-gpu",
                                        [IMG_VERDICT_FAILED] = "failed"};
    return names[verdict];
}

const char *img_check_status_name(ImgCheckStatus status)
{
    static const char *const names[] = {[IMG_CHECK_PASSED] = "passed",
                                        [IMG_CHECK_WARNED] = "warned",
                                        [IMG_CHECK_SKIPPED] = "skipped",
                                        [IMG_CHECK_FAILED] = "failed",
                                        [IMG_CHECK_WAIVED] = "waived"};
    return names[status];
}

ImgFinding *img_finding_new(ImgCheckStatus status, const char *found, const char *file,
                            const char *later, const char *fix)
{
    return img_new(ImgFinding, status, g_strdup(found), g_strdup(img_text_or(file, NULL)),
                   g_strdup(img_text_or(later, NULL)), g_strdup(img_text_or(fix, NULL)));
}

void img_finding_free(ImgFinding *finding)
{
    g_free(finding->found);
    g_free(finding->file);
    g_free(finding->later);
    g_free(finding->fix);
    g_free(finding);
}

void img_check_result_free(ImgCheckResult *result)
{
    g_free(result->id);
    g_free(result->detail);
    img_array_free(result->findings);
    g_free(result->output);
    g_free(result->waiver);
    g_free(result);
}

static void tested_gpu_free(ImgTestedGpu *gpu)
{
    g_free(gpu->name);
    g_free(gpu->driver);
    g_free(gpu->arch);
    g_free(gpu->cuda);
    g_free(gpu->libcuda);
    g_free(gpu);
}

void img_outcome_free(ImgOutcome *outcome)
{
    img_array_free(outcome->checks);
    img_array_free(outcome->packages);
    img_map_free(outcome->worked);
    g_clear_pointer(&outcome->gpu, tested_gpu_free);
    g_free(outcome->unsuited);
    img_array_free(outcome->needs);
    g_clear_error(&outcome->error);
    g_free(outcome);
}
