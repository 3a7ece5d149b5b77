#include "lock/holds.h"

#include "core/text.h"
#include "resolve/changes.h"

static gboolean is_released(const ImgMap *released, const ImgPackagePin *pin, const char *from)
{
    g_autofree char *id = img_change_id(pin, from);
    return img_map_get(released, id) != NULL;
}

static ImgHold *add_of_base(GPtrArray *holds, const ImgPackageStep *step, const char *name,
                            const char *version)
{
    ImgHold *hold = img_new(
        ImgHold, .pin = {(char *)step->upgrade, (char *)name, (char *)version, .file = "-"});
    g_ptr_array_add(holds, hold);
    return hold;
}

static void add_upgraded(GPtrArray *holds, const ImgPackageStep *step, const ImgPackageSet *earlier,
                         const ImgPackageSet *newest, const ImgMap *released)
{
    img_foreach (const ImgPackagePin *, pin, newest && step->upgrade ? newest->pins : NULL) {
        if (!pin->replaces || img_package_set_find(earlier, pin))
            continue;
        const ImgPackagePin *was = img_package_set_find_same(earlier, pin);
        add_of_base(holds, step, pin->name, pin->replaces)->is_held =
            !is_released(released, pin, was ? was->version : pin->replaces);
    }
}

static void add_aim(GPtrArray *holds, const ImgPackageStep *step, const ImgAim *aim)
{
    gboolean is_listed = FALSE;
    img_foreach (ImgHold *, hold, holds) {
        if (!img_text_is(hold->pin.name, aim->name) ||
            img_package_pin_is_tool(&hold->pin) != aim->is_tool ||
            !img_text_is(img_package_pin_kind(&hold->pin), aim->kind))
            continue;
        hold->aim = img_text_is(aim->sign, IMG_AIM_FREE) ? NULL : aim;
        hold->is_held = img_text_is(aim->sign, IMG_AIM_FIRM);
        is_listed = TRUE;
    }
    if (!is_listed && step->upgrade && g_str_has_prefix(step->upgrade, aim->kind))
        add_of_base(holds, step, aim->name, aim->from)->aim = aim;
}

GPtrArray *img_holds_list(const ImgPackageStep *step, const ImgPackageSet *earlier,
                          const ImgPackageSet *newest, const ImgMap *released,
                          const GPtrArray *aims)
{
    GPtrArray *holds = img_array_new(g_free);
    img_foreach (const ImgPackagePin *, pin, earlier ? earlier->pins : NULL)
        g_ptr_array_add(holds,
                        img_new(ImgHold, *pin, !is_released(released, pin, pin->version), NULL));
    add_upgraded(holds, step, earlier, newest, released);
    img_foreach (const ImgAim *, aim, aims) {
        if (img_text_is(aim->step, step->id))
            add_aim(holds, step, aim);
    }
    return holds;
}

gboolean img_holds_keep_all(const GPtrArray *holds)
{
    img_foreach (const ImgHold *, hold, holds) {
        if (!hold->is_held)
            return FALSE;
    }
    return TRUE;
}

gboolean img_holds_allow(const GPtrArray *holds, const ImgPackageSet *set)
{
    img_foreach (const ImgHold *, hold, holds) {
        const ImgPackagePin *now =
            hold->is_held ? img_package_set_find_same(set, &hold->pin) : NULL;
        if (now && g_strcmp0(now->digest, hold->pin.digest) != 0)
            return FALSE;
    }
    return TRUE;
}

char *img_holds_write(const GPtrArray *holds)
{
    GString *text = g_string_new(NULL);
    img_foreach (const ImgHold *, hold, holds) {
        img_package_pin_append_columns(&hold->pin, text);
        if (!hold->aim)
            g_string_append_printf(text, "\t%d\n", hold->is_held);
        else if (hold->is_held)
            g_string_append(text, "\t" IMG_AIM_FIRM "\n");
        else
            g_string_append_printf(text, "\t%s\t%s\n", hold->aim->sign, hold->aim->version);
    }
    return g_string_free(text, FALSE);
}
