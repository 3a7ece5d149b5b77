/* hosts/timings.h: how long each stage of an image took. `--json` has them under "seconds". */
#pragma once

#include <glib.h>

typedef enum {
    IMG_STAGE_BUILD,
    IMG_STAGE_SPLIT,
    IMG_STAGE_LOAD,
    IMG_STAGE_CHECK,
    IMG_STAGE_PUSH,
    IMG_STAGES
} ImgStage;

/* A plain value, which starts zeroed. */
typedef struct {
    gboolean ran[IMG_STAGES];
    gint64 microseconds[IMG_STAGES];
} ImgTimings;

/* Its key in the JSON. */
const char *img_timings_name(ImgStage stage);

/* Counts the time from @start, a g_get_monotonic_time(), until now for @stage. */
void img_timings_add(ImgTimings *timings, ImgStage stage, gint64 start);

/* Adds each stage of @more to @timings. */
void img_timings_merge(ImgTimings *timings, const ImgTimings *more);
