#include "spec/gpus.h"

#include "core/text.h"
#include "core/version.h"

static gboolean add_arch(json_t *archs, const char *word)
{
    g_auto(GStrv) parts =
        img_text_capture("(?i)(?:sm_|compute_)?([0-9]{1,2})\\.?([0-9][af]?)(\\+PTX)?", word);
    if (parts)
        json_array_append_new(archs,
                              json_sprintf("%s%s%s", parts[0], parts[1], *parts[2] ? "+PTX" : ""));
    return parts != NULL;
}

static gboolean add_family(json_t *archs, const json_t *families, const char *word)
{
    g_auto(GStrv) parts = img_text_capture("(?i)(.*?)(?:\\+PTX)?", word);
    img_json_each (families, family) {
        if (g_ascii_strcasecmp(img_json_text(family, "name"), parts[0]) != 0)
            continue;
        g_autoptr(json_t) members = img_text_words(img_json_text(family, "archs"), " ");
        img_json_each (members, member)
            add_arch(archs, json_string_value(member));
        return TRUE;
    }
    return FALSE;
}

json_t *img_gpus_expand(const ImgWorkspace *workspace, const char *list, GError **error)
{
    g_autoptr(json_t) archs = json_array();
    g_autoptr(json_t) words = img_text_words(list, " ;,\t");
    img_json_each (words, each) {
        const char *word = json_string_value(each);
        if (!add_arch(archs, word) && !add_family(archs, workspace->gpus, word))
            return img_fail_null(error, IMG_ERROR_INVALID,
                                 "unknown GPU architecture '%s': give 8.6, 8.6+PTX, sm_86 or a "
                                 "name from images/gpus.tsv",
                                 word);
    }
    return g_steal_pointer(&archs);
}

const json_t *img_gpus_cuda_row(const ImgWorkspace *workspace, const char *cuda)
{
    g_autofree char *minor = img_version_cut(cuda, 2);
    return img_json_find(workspace->cudas, "cuda", minor);
}

const char *img_gpus_driver_cuda(const ImgWorkspace *workspace, const char *driver)
{
    const char *newest = "0";
    g_autofree char *branch = img_version_cut(driver, 1);
    img_json_each (workspace->cudas, row) {
        const char *needed = img_json_text(row, "driver"), *cuda = img_json_text(row, "cuda");
        if (needed && img_version_compare_written(branch, needed) >= 0 &&
            img_version_compare(cuda, newest) > 0)
            newest = cuda;
    }
    return newest;
}

static ImgMet condition_met(const ImgWorkspace *workspace, const char *condition,
                            const json_t *machine)
{
    g_auto(GStrv) parts = img_text_capture("(cuda|driver|brand)(<=|>=|!=|=|<|>)(.+)", condition);
    if (!parts)
        return IMG_MET_YES;
    const char *driver = img_json_text(machine, "driver"), *brand = img_json_text(machine, "brand");
    int order = 0;
    if (img_text_is(parts[0], "brand")) {
        if (!brand)
            return IMG_MET_BY_SOME_BRANDS;
        order = g_ascii_strcasecmp(brand, parts[2]);
    } else if (!driver) {
        return IMG_MET_YES;
    } else {
        order = img_version_compare_written(
            img_text_is(parts[0], "cuda") ? img_gpus_driver_cuda(workspace, driver) : driver,
            parts[2]);
    }
    if (parts[1][0] == '!')
        return order != 0 ? IMG_MET_YES : IMG_MET_NO;
    return strchr(parts[1], "<=>"[CLAMP(order, -1, 1) + 1]) ? IMG_MET_YES : IMG_MET_NO;
}

/* Spaces part alternatives, and commas the conditions of one. */
ImgMet img_gpus_requirement_met(const ImgWorkspace *workspace, const char *requirement,
                                const json_t *machine)
{
    g_autoptr(json_t) alternatives = img_text_words(requirement, " ");
    ImgMet best = json_array_size(alternatives) ? IMG_MET_NO : IMG_MET_YES;
    img_json_each (alternatives, alternative) {
        ImgMet worst = IMG_MET_YES;
        g_autoptr(json_t) conditions = img_text_words(json_string_value(alternative), ",");
        img_json_each (conditions, condition) {
            ImgMet met = condition_met(workspace, json_string_value(condition), machine);
            worst = MIN(worst, met);
        }
        best = MAX(best, worst);
    }
    return best;
}
