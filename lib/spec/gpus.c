#include "spec/gpus.h"

#include "core/text.h"
#include "core/version.h"

static gboolean add_arch(ImgList *archs, const char *word)
{
    g_auto(GStrv) parts =
        img_text_capture("(?i)(?:sm_|compute_)?([0-9]{1,2})\\.?([0-9][af]?)(\\+PTX)?", word);
    if (parts)
        img_list_addf(archs, "%s%s%s", parts[0], parts[1], *parts[2] ? "+PTX" : "");
    return parts != NULL;
}

static gboolean add_family(ImgList *archs, const GPtrArray *families, const char *word)
{
    g_auto(GStrv) parts = img_text_capture("(?i)(.*?)(?:\\+PTX)?", word);
    img_foreach (const ImgGpuFamily *, family, families) {
        if (g_ascii_strcasecmp(family->name, parts[0]) != 0)
            continue;
        g_autoptr(ImgList) members = img_list_split(family->archs, " ");
        img_list_each (members, member)
            add_arch(archs, member);
        return TRUE;
    }
    return FALSE;
}

ImgList *img_gpus_expand(const ImgWorkspace *workspace, const char *list, GError **error)
{
    g_autoptr(ImgList) archs = img_list_new(), words = img_list_split(list, " ;,\t");
    img_list_each (words, word) {
        if (!add_arch(archs, word) && !add_family(archs, workspace->tables->gpus, word))
            return img_fail_null(error, IMG_ERROR_INVALID,
                                 "unknown GPU architecture '%s': give 8.6, 8.6+PTX, sm_86 or a "
                                 "name from images/gpus.tsv",
                                 word);
    }
    return g_steal_pointer(&archs);
}

const ImgCudaRelease *img_gpus_cuda_release(const ImgWorkspace *workspace, const char *cuda)
{
    g_autofree char *minor = img_version_cut(cuda, 2);
    img_foreach (const ImgCudaRelease *, release, workspace->tables->cudas) {
        if (img_text_is(release->cuda, minor))
            return release;
    }
    return NULL;
}

const ImgCudaRelease *img_gpus_newest_release(const ImgWorkspace *workspace)
{
    return img_at(workspace->tables->cudas, img_count(workspace->tables->cudas) - 1);
}

/* The newest CUDA that @driver was released for, borrowed; "0" if there is none. */
static const char *newest_cuda_of(const ImgWorkspace *workspace, const char *driver)
{
    const char *newest = "0";
    g_autofree char *branch = img_version_cut(driver, 1);
    img_foreach (const ImgCudaRelease *, release, workspace->tables->cudas) {
        if (release->driver && img_version_compare_written(branch, release->driver) >= 0 &&
            img_version_compare(release->cuda, newest) > 0)
            newest = release->cuda;
    }
    return newest;
}

static ImgMet condition_met(const ImgWorkspace *workspace, const char *condition,
                            const ImgMachine *machine)
{
    g_auto(GStrv) parts = img_text_capture("(cuda|driver|brand)(<=|>=|!=|=|<|>)(.+)", condition);
    if (!parts)
        return IMG_MET_YES;
    const char *driver = machine->driver, *brand = machine->brand;
    int order = 0;
    if (img_text_is(parts[0], "brand")) {
        if (!brand)
            return IMG_MET_BY_SOME_BRANDS;
        order = g_ascii_strcasecmp(brand, parts[2]);
    } else if (!driver) {
        return IMG_MET_YES;
    } else {
        order = img_version_compare_written(
            img_text_is(parts[0], "cuda") ? newest_cuda_of(workspace, driver) : driver, parts[2]);
    }
    if (parts[1][0] == '!')
        return order != 0 ? IMG_MET_YES : IMG_MET_NO;
    return strchr(parts[1], "<=>"[CLAMP(order, -1, 1) + 1]) ? IMG_MET_YES : IMG_MET_NO;
}

/* Spaces part alternatives, and commas the conditions of one. */
ImgMet img_gpus_requirement_met(const ImgWorkspace *workspace, const char *requirement,
                                const ImgMachine *machine)
{
    g_autoptr(ImgList) alternatives = img_list_split(requirement, " ");
    ImgMet best = alternatives->len > 0 ? IMG_MET_NO : IMG_MET_YES;
    img_list_each (alternatives, alternative) {
        ImgMet worst = IMG_MET_YES;
        g_autoptr(ImgList) conditions = img_list_split(alternative, ",");
        img_list_each (conditions, condition) {
            ImgMet met = condition_met(workspace, condition, machine);
            worst = MIN(worst, met);
        }
        best = MAX(best, worst);
    }
    return best;
}
