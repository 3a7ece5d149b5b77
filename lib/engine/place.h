/* engine/place.h: where in its Dockerfile a step is, as far as a builder's heading tells. Pure.
 *
 * It is counted from the end, since what comes first varies: a FROM may not be a step, and a base's
 * ONBUILD may add some. */
#pragma once

#include <glib.h>

enum { IMG_STAGE_NAME_LIMIT = 128 };

typedef struct {
    gboolean is_known;
    guint steps_after;
    gboolean in_stage;   /* The steps after it are counted in its stage, not in the whole file. */
    gboolean files_only; /* Only RUN, COPY, ADD and WORKDIR count, as in BuildKit. */
    int stage_number;    /* From 0; -1 if it goes by its name, or with "" is the last. */
    char stage_name[IMG_STAGE_NAME_LIMIT];
} ImgStepPlace;

/* From "[stage 2/5] RUN ...", "Step 2/5 : RUN ..." or Podman's "[1/2] STEP 2/5: RUN ...". */
ImgStepPlace img_step_place_read(const char *heading);
