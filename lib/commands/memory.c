#include "commands/memory.h"

#include "core/clock.h"
#include "core/json.h"
#include "files/disk.h"

enum { VERSION = 1, DAYS_KEPT = 90 };

static ImgMap *read_recent(const json_t *written)
{
    ImgMap *notes = img_map_new();
    img_json_each_member (written, key, time) {
        if (img_clock_now() - img_clock_parse(json_string_value(time)) <
            DAYS_KEPT * G_TIME_SPAN_DAY)
            img_map_set(notes, key, json_string_value(time));
    }
    return notes;
}

gboolean img_memory_load(const char *path, ImgMemory *memory, GError **error)
{
    g_autoptr(json_t) root = img_json_load(path, error);
    gboolean is_later = img_json_int(root, "version") > VERSION;
    *memory = (ImgMemory){read_recent(is_later ? NULL : json_object_get(root, "told")),
                          read_recent(is_later ? NULL : json_object_get(root, "broken"))};
    if (is_later)
        return img_fail(error, IMG_ERROR_INVALID, "%s was written by a later release", path);
    return root != NULL;
}

gboolean img_memory_save(const ImgMemory *memory, const char *path, GError **error)
{
    g_autoptr(json_t) root =
        json_pack("{si so so}", "version", VERSION, "told", img_json_from_map(memory->told),
                  "broken", img_json_from_map(memory->broken));
    g_autofree char *text = img_json_pretty(root);
    return img_disk_write(path, text, -1, error);
}

void img_memory_clear(ImgMemory *memory)
{
    img_map_free(memory->told);
    img_map_free(memory->broken);
}

gboolean img_memory_note(ImgMap *notes, const char *key)
{
    gboolean is_new = !img_map_get(notes, key);
    img_map_put(notes, key, img_clock_iso(img_clock_now()));
    return is_new;
}
