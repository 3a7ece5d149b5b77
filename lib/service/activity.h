/* service/activity.h: what each image of a running job is doing, as its events tell. Threads may
 * share it. */
#pragma once

#include "core/list.h"
#include "task/task.h"

typedef struct ImgActivity ImgActivity;

ImgActivity *img_activity_new(void);
void img_activity_free(ImgActivity *activity);

void img_activity_take(ImgActivity *activity, const ImgEvent *event);

/* Each text but the subject may be NULL. */
typedef struct {
    char *subject, *stage, *step, *reuse;
    gint64 done, total; /* The bytes of the step; 0 if it counts none. */
} ImgDoing;

/* Of ImgDoing: one for each subject that is at work. */
GPtrArray *img_activity_list(ImgActivity *activity);
