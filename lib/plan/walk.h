/* plan/walk.h: going through images a generation at a time, as plan/order.h has them. This is the
 * only way in which the work on an image reaches those that need it, for `build`, `lock` and
 * `update` alike. */
#pragma once

#include "plan/inputs.h"

/* What one generation leaves to those after it. Each map starts empty. */
typedef struct {
    ImgLock *lock;   /* Entries that take the place of the lock's. The walk takes them. */
    ImgMap *parents; /* As in ImgPlanInputs. The walk takes them. */
} ImgHandover;

/* Works on the @names of one generation. @inputs have all that was handed over before, and last
 * only for the call. */
typedef void (*ImgWalkFunc)(const ImgPlanInputs *inputs, const ImgList *names,
                            const ImgHandover *handover, void *data);

/* Calls @work for each generation of @names, on this thread. */
void img_walk(const ImgPlanInputs *inputs, const ImgList *names, ImgWalkFunc work, void *data);
