#include "config/locksets.h"

#include "core/text.h"

static ImgPackageSet *read_set(const char *name, const json_t *written, GError **error)
{
    g_autoptr(ImgPackageSet) set = img_package_set_new(name, img_json_text(written, "platform"));
    set->wants = img_json_dup(written, "wants");
    set->sources = img_json_dup(written, "sources");
    img_json_each_member (written, call, lines) {
        img_json_each (lines, line) {
            if (!img_package_set_add(set, call, img_text_or(json_string_value(line), ""), error))
                return NULL;
        }
    }
    img_package_set_finish(set);
    return g_steal_pointer(&set);
}

ImgMap *img_lock_sets_read(const json_t *written, GError **error)
{
    g_autoptr(ImgMap) sets = img_map_new_of(img_package_set_unref);
    img_json_each_member (written, name, each) {
        ImgPackageSet *set = read_set(name, each, error);
        if (!set) {
            g_prefix_error(error, "the package set '%s': ", name);
            return NULL;
        }
        img_map_put(sets, name, set);
    }
    return g_steal_pointer(&sets);
}

static json_t *write_set(const ImgPackageSet *set)
{
    json_t *written = json_pack("{ss* ss* ss*}", "wants", set->wants, "sources", set->sources,
                                "platform", set->platform);
    img_foreach (const ImgPackagePin *, pin, set->pins) {
        g_autofree char *line = img_package_pin_format(pin);
        img_json_add(img_json_ensure(written, pin->call, json_array), line);
    }
    return written;
}

/* A set keeps its name when its packages change, so that a diff shows only those. */
const char *img_lock_sets_add(json_t *written, ImgMap *names, const ImgPackageSet *set)
{
    g_autofree char *content = g_strconcat(set->hash, set->wants, NULL);
    if (img_map_get(names, content))
        return img_map_get(names, content);
    char *name = g_strdup(set->name);
    for (int number = 2; json_object_get(written, name); number++) {
        g_free(name);
        name = g_strdup_printf("%.*s#%d", (int)strcspn(set->name, "#"), set->name, number);
    }
    json_object_set_new(written, name, write_set(set));
    img_map_put(names, content, name);
    return name;
}
