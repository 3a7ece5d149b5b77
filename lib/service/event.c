#include "service/event.h"

#include "core/json.h"

static const char *const KINDS[] = {
    [IMG_EVENT_REUSE] = "reuse",       [IMG_EVENT_STAGE] = "stage",   [IMG_EVENT_STEP] = "step",
    [IMG_EVENT_PROGRESS] = "progress", [IMG_EVENT_OUTPUT] = "output", [IMG_EVENT_NOTE] = "note",
    [IMG_EVENT_DONE] = "done",
};

char *img_event_write(const ImgEvent *event)
{
    g_autoptr(json_t) object = json_object();
    img_json_set(object, "kind", KINDS[event->kind]);
    img_json_set(object, "subject", event->subject);
    img_json_set(object, "text", event->text);
    if (event->kind == IMG_EVENT_PROGRESS) {
        json_object_set_new(object, "done", json_integer(event->done));
        json_object_set_new(object, "total", json_integer(event->total));
    }
    g_autofree char *text = img_json_dump(object);
    return g_strconcat(text, "\n", NULL);
}

void img_event_replay(const char *line, void *task)
{
    g_autoptr(json_t) object = json_loads(line, 0, NULL);
    for (gsize kind = 0; kind < G_N_ELEMENTS(KINDS); kind++) {
        ImgEvent event = {kind, img_json_text(object, "subject"), img_json_text(object, "text"),
                          img_json_int(object, "done"), img_json_int(object, "total")};
        if (event.text && img_json_is(object, "kind", KINDS[kind]))
            img_task_emit(task, &event);
    }
}
