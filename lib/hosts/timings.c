#include "hosts/timings.h"

const char *img_timings_name(ImgStage stage)
{
    static const char *const names[] = {[IMG_STAGE_BUILD] = "build",
                                        [IMG_STAGE_SPLIT] = "split",
                                        [IMG_STAGE_LOAD] = "load",
                                        [IMG_STAGE_CHECK] = "check",
                                        [IMG_STAGE_PUSH] = "push"};
    G_STATIC_ASSERT(G_N_ELEMENTS(names) == IMG_STAGES);
    return names[stage];
}

void img_timings_add(ImgTimings *timings, ImgStage stage, gint64 start)
{
    timings->ran[stage] = TRUE;
    timings->microseconds[stage] += g_get_monotonic_time() - start;
}

void img_timings_merge(ImgTimings *timings, const ImgTimings *more)
{
    for (ImgStage stage = 0; stage < IMG_STAGES; stage++) {
        timings->ran[stage] |= more->ran[stage];
        timings->microseconds[stage] += more->microseconds[stage];
    }
}
