#include "spec/gpus.h"

#include "core/gpuarch.h"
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

ImgList *img_gpus_of_machine(const ImgWorkspace *workspace, const ImgMachine *machine)
{
    ImgList *gpus = img_list_new();
    g_autoptr(ImgList) archs = img_gpus_expand(workspace, machine->arch, NULL);
    img_list_each (archs, arch)
        img_list_addf(gpus, "%.*s", (int)strspn(arch, "0123456789"), arch);
    return gpus;
}

static gboolean runs_on(const char *arch, gboolean as_ptx, const char *gpu)
{
    char *rest = NULL;
    ImgGpuArch code = {g_ascii_strtoull(arch, &rest, 10), .ptx = as_ptx};
    if (g_ascii_islower(*rest))
        code.suffix = *rest;
    return img_gpuarch_runs_on(code, g_ascii_strtoull(gpu, NULL, 10));
}

static gboolean cover(const ImgList *archs, gboolean with_ptx, const char *gpu)
{
    img_list_each (archs, arch) {
        if (runs_on(arch, with_ptx && g_str_has_suffix(arch, "+PTX"), gpu))
            return TRUE;
    }
    return FALSE;
}

ImgList *img_gpus_uncovered(const ImgWorkspace *workspace, const ImgList *archs,
                            const GPtrArray *fleet)
{
    ImgList *uncovered = img_list_new();
    img_foreach (const ImgMachine *, machine, fleet) {
        g_autoptr(ImgList) gpus = img_gpus_of_machine(workspace, machine);
        img_list_each (gpus, gpu) {
            if (!cover(archs, TRUE, gpu))
                img_list_add_once(uncovered, gpu);
        }
    }
    return uncovered;
}

char *img_gpus_best_target(const ImgCudaRelease *release, const char *gpu)
{
    g_autoptr(ImgList) archs = img_list_split(release->archs, " ");
    const char *best = NULL;
    img_list_each (archs, arch) {
        if (img_text_matches("[0-9]+", arch) && runs_on(arch, FALSE, gpu))
            best = arch;
    }
    return g_strdup(best);
}

static void add_native_code(const ImgWorkspace *workspace, const ImgCudaRelease *release,
                            const char *gpu, GString *list)
{
    g_autoptr(ImgList) listed = img_gpus_expand(workspace, list->str, NULL);
    g_autofree char *target = img_gpus_best_target(release, gpu);
    if (!target || cover(listed, FALSE, gpu))
        return;
    guint number = g_ascii_strtoull(target, NULL, 10);
    g_string_append_printf(list, "%s%u.%u", list->len > 0 ? ";" : "", number / 10, number % 10);
}

char *img_gpus_arch_list(const ImgWorkspace *workspace, const ImgSpec *spec)
{
    const ImgCudaRelease *release =
        img_gpus_cuda_release(workspace, img_spec_version(spec, "cuda"));
    if (!release)
        release = img_gpus_newest_release(workspace);
    if (img_text_or(spec->entry->arch_list, NULL) || !release)
        return g_strdup(img_text_or(spec->entry->arch_list, ""));
    GString *list = g_string_new(release->arch_list);
    img_foreach (const ImgMachine *, machine, spec->fleet) {
        g_autoptr(ImgList) gpus = img_gpus_of_machine(workspace, machine);
        img_list_each (gpus, gpu)
            add_native_code(workspace, release, gpu, list);
    }
    return g_string_free(list, FALSE);
}

/* NULL if @release has no code for one of them. */
static char *list_fleets_targets(const ImgWorkspace *workspace, const ImgCudaRelease *release,
                                 const GPtrArray *fleet)
{
    g_autoptr(ImgList) gpus = img_gpus_uncovered(workspace, NULL, fleet), targets = img_list_new();
    img_list_each (gpus, gpu) {
        g_autofree char *target = img_gpus_best_target(release, gpu);
        if (!target)
            return NULL;
        guint number = g_ascii_strtoull(target, NULL, 10);
        g_autofree char *dotted = g_strdup_printf("%u.%u", number / 10, number % 10);
        img_list_add_once(targets, dotted);
    }
    g_autoptr(ImgList) sorted = img_list_sorted(targets, img_version_compare);
    return sorted->len > 0 ? img_list_join(sorted, ";") : NULL;
}

char *img_gpus_compiled_for(const ImgWorkspace *workspace, const ImgSpec *spec, const char *written)
{
    const char *cuda = img_spec_version(spec, "cuda");
    written = written ? written : img_text_or(spec->entry->arch_list, NULL);
    for (const ImgSpec *each = spec->parent; each && !written; each = each->parent)
        written = img_text_or(each->entry->arch_list, NULL);
    if (!cuda || written)
        return g_strdup(cuda ? written : "");
    const ImgCudaRelease *release = img_gpus_cuda_release(workspace, cuda);
    char *list = release ? list_fleets_targets(workspace, release, spec->fleet) : NULL;
    return list ? list : img_gpus_arch_list(workspace, spec);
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

const ImgCudaRelease *img_gpus_release_of_driver(const ImgWorkspace *workspace, const char *driver)
{
    const ImgCudaRelease *newest = NULL;
    g_autofree char *branch = img_version_cut(driver, 1);
    img_foreach (const ImgCudaRelease *, release, workspace->tables->cudas) {
        if (release->driver && img_version_compare_written(branch, release->driver) >= 0 &&
            (!newest || img_version_compare(release->cuda, newest->cuda) > 0))
            newest = release;
    }
    return newest;
}

const ImgCudaRelease *img_gpus_limit(const ImgWorkspace *workspace, const ImgMachine *machine,
                                     const char *cuda)
{
    const ImgCudaRelease *release =
        machine->driver ? img_gpus_release_of_driver(workspace, machine->driver) : NULL;
    if (release && machine->compat &&
        img_version_compare(img_text_or(cuda, "0"), release->cuda) > 0)
        release = img_gpus_cuda_release(workspace, cuda);
    return release == img_gpus_release_of_driver(workspace, "9999") ? NULL : release;
}

char *img_gpus_unmet_by_cudnn(const ImgWorkspace *workspace, const char *cudnn, const char *gpu)
{
    const ImgCudnnRelease *first = NULL, *last = NULL;
    img_foreach (const ImgCudnnRelease *, release, workspace->tables->cudnns) {
        if (img_version_compare(release->cudnn, cudnn) <= 0)
            first = release;
        if (img_version_compare_written(release->cudnn, cudnn) <= 0)
            last = release;
    }
    if (first && img_version_compare(gpu, first->oldest_arch) < 0)
        return g_strdup_printf("sm_%s or newer", first->oldest_arch);
    if (first && last && last->newest_arch && img_version_compare(gpu, last->newest_arch) > 0)
        return g_strdup_printf("sm_%s or older", last->newest_arch);
    return NULL;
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
    } else if (img_text_is(parts[0], "cuda")) {
        const ImgCudaRelease *release = img_gpus_release_of_driver(workspace, driver);
        order = img_version_compare_written(release ? release->cuda : "0", parts[2]);
    } else {
        order = img_version_compare_written(driver, parts[2]);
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

gboolean img_gpus_may_enforce(const ImgMachine *machine)
{
    if (machine->test.reach == IMG_REACH_SLURM)
        return machine->test.slurm.runtime == IMG_SLURM_PYXIS;
    return machine->attach != IMG_ROUTE_CDI && machine->attach != IMG_ROUTE_DEVICES;
}
