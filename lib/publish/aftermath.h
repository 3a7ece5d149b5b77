/* publish/aftermath.h: what a rollback tells of the build that it has left. */
#pragma once

#include "plan/plan.h"

/* The suspects of going back from the image @held to @kept, on any platform of the @plan, as far as
 * they can be read. If the lock still has some, *@advice says which, and how to take them back. */
ImgList *img_aftermath_find(ImgTask *task, const ImgPlanInputs *inputs, const ImgPlan *plan,
                            const char *held, const char *kept, char **advice);
