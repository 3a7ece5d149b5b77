#include "service/activity.h"

#include "core/map.h"
#include "core/text.h"
#include "task/mutex.h"

struct ImgActivity {
    ImgMutex mutex;
    ImgMap *doings; /* By subject. */
};

static void doing_free(ImgDoing *doing)
{
    g_free(doing->subject);
    g_free(doing->stage);
    g_free(doing->step);
    g_free(doing->reuse);
    g_free(doing);
}

ImgActivity *img_activity_new(void)
{
    return img_new(ImgActivity, .doings = img_map_new_of(doing_free));
}

void img_activity_free(ImgActivity *activity)
{
    img_map_free(activity->doings);
    g_free(activity);
}

void img_activity_take(ImgActivity *activity, const ImgEvent *event)
{
    if (!event->subject || event->kind == IMG_EVENT_OUTPUT || event->kind == IMG_EVENT_NOTE)
        return;
    IMG_LOCKED(&activity->mutex);
    if (event->kind == IMG_EVENT_DONE) {
        img_map_remove(activity->doings, event->subject);
        return;
    }
    if (!img_map_find(activity->doings, event->subject))
        img_map_put(activity->doings, event->subject,
                    img_new(ImgDoing, .subject = g_strdup(event->subject)));
    ImgDoing *doing = img_map_find(activity->doings, event->subject);
    if (event->kind == IMG_EVENT_REUSE) {
        img_text_assign(&doing->reuse, event->text);
        return;
    }
    if (event->kind == IMG_EVENT_STAGE)
        img_text_assign(&doing->stage, event->text);
    img_text_assign(&doing->step, event->kind == IMG_EVENT_STAGE ? NULL : event->text);
    doing->done = event->done;
    doing->total = event->total;
}

GPtrArray *img_activity_list(ImgActivity *activity)
{
    IMG_LOCKED(&activity->mutex);
    GPtrArray *list = img_array_new(doing_free);
    img_map_each (activity->doings, pair) {
        const ImgDoing *doing = pair->item;
        g_ptr_array_add(list, img_new(ImgDoing, g_strdup(doing->subject), g_strdup(doing->stage),
                                      g_strdup(doing->step), g_strdup(doing->reuse), doing->done,
                                      doing->total));
    }
    return list;
}
