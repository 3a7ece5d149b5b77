#include "evidence/notes.h"

#include "core/clock.h"
#include "core/text.h"

#define NOTE_GPUS "imgctl.gpus"

ImgMap *img_notes_new(const char *kind, const ImgKey *key)
{
    ImgMap *notes = img_map_new();
    img_map_set(notes, "imgctl.format", "1");
    img_map_set(notes, IMG_NOTE_KIND, kind);
    img_map_set(notes, IMG_NOTE_SIGNER, key ? img_key_hint(key) : NULL);
    img_map_put(notes, IMG_NOTE_CREATED, img_clock_iso_exact(img_clock_now()));
    return notes;
}

static void add_gpu(json_t *gpus, const json_t *verdict)
{
    const json_t *gpu = json_object_get(verdict, "gpu");
    if (img_json_is(verdict, "verdict", "passed") && json_is_object(gpu))
        json_array_append_new(gpus, json_pack("{ss* ss* ss* ss*}", "machine",
                                              img_json_text(verdict, "machine"), "arch",
                                              img_json_text(gpu, "arch"), "driver",
                                              img_json_text(gpu, "driver_version"), "cuda",
                                              img_json_text(gpu, "cuda")));
}

void img_notes_add_gpus(ImgMap *notes, const json_t *verdict)
{
    g_autoptr(json_t) gpus = json_array();
    img_json_each (json_object_get(verdict, "machines"), machine)
        add_gpu(gpus, machine);
    if (json_array_size(gpus) == 0)
        add_gpu(gpus, verdict);
    if (json_array_size(gpus) > 0)
        img_map_put(notes, NOTE_GPUS, img_json_dump(gpus));
}

json_t *img_notes_list_gpus(const GPtrArray *listed)
{
    json_t *all = json_array();
    img_foreach (const ImgDescriptor *, referrer, listed) {
        const char *note = img_map_get(referrer->annotations, NOTE_GPUS);
        g_autoptr(json_t) gpus = note ? json_loads(note, 0, NULL) : NULL;
        json_array_extend(all, gpus);
    }
    return all;
}

gboolean img_notes_fetch(const ImgSubject *subject, const ImgDescriptor *referrer, const char *type,
                         json_t **document, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) content = img_attached_read(subject, referrer, type, &cause);
    if (content)
        *document = img_json_parse(content, "the evidence", IMG_ERROR_FAILED, NULL);
    else if (!img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return img_pass_on(error, cause);
    return TRUE;
}
