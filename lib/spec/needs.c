#include "spec/needs.h"

#include "core/gpuarch.h"
#include "core/text.h"
#include "core/version.h"
#include "spec/gpus.h"

enum { NEED_LIMIT = 200 };

static void need_free(ImgNeed *need)
{
    g_free(need->kind);
    g_free(need->what);
    g_free(need->value);
    g_free(need);
}

GPtrArray *img_needs_new(void)
{
    return img_array_new(need_free);
}

void img_needs_add(GPtrArray *needs, const char *kind, const char *what, const char *value)
{
    img_foreach (const ImgNeed *, need, needs) {
        if (img_text_is(need->kind, kind) && img_text_is(need->what, what) &&
            img_text_is(need->value, value))
            return;
    }
    if (kind && what && value && needs->len < NEED_LIMIT)
        g_ptr_array_add(needs, img_new(ImgNeed, g_strdup(kind), g_strdup(what), g_strdup(value)));
}

json_t *img_needs_write(const GPtrArray *needs)
{
    json_t *written = json_array();
    img_foreach (const ImgNeed *, need, needs)
        json_array_append_new(written, json_pack("[sss]", need->kind, need->what, need->value));
    return written;
}

GPtrArray *img_needs_read(const json_t *written)
{
    GPtrArray *needs = json_is_array(written) ? img_needs_new() : NULL;
    img_json_each (written, each) {
        g_autoptr(ImgList) fields = img_json_to_list(each);
        img_needs_add(needs, img_at(fields, 0), img_at(fields, 1), img_at(fields, 2));
    }
    return needs;
}

void img_fit_clear(ImgFit *fit)
{
    g_free(fit->reason);
}

/* One GPU under one driver. */
typedef struct {
    const ImgWorkspace *workspace;
    const ImgMachine *machine;
    const char *gpu;             /* NULL if it is not known. */
    const ImgCudaRelease *limit; /* See img_gpus_limit(). */
    ImgFit *fit;
} Host;

G_GNUC_PRINTF(3, 4)
static void object(const Host *host, ImgFitLevel level, const char *format, ...)
{
    if (level <= host->fit->level)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_free(host->fit->reason);
    *host->fit = (ImgFit){level, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
}

/* The oldest release that @cuda, such as 12 or 12.4, may be. For one that the table lacks, that of
 * its major version. */
static const ImgCudaRelease *find_release(const ImgWorkspace *workspace, const char *cuda)
{
    const ImgCudaRelease *exact = img_gpus_cuda_release(workspace, cuda);
    if (exact)
        return exact;
    g_autofree char *major = img_version_cut(cuda, 1);
    img_foreach (const ImgCudaRelease *, release, workspace->tables->cudas) {
        if (img_version_matches(major, release->cuda))
            return release;
    }
    return NULL;
}

static const char *oldest_driver(const ImgWorkspace *workspace, const char *cuda)
{
    const ImgCudaRelease *release = find_release(workspace, cuda);
    return release ? img_text_or(release->oldest_driver, release->driver) : NULL;
}

static gboolean driver_runs(const Host *host, const char *cuda)
{
    const char *needed = oldest_driver(host->workspace, cuda), *driver = host->machine->driver;
    if (!needed || !driver || img_version_compare_written(driver, needed) >= 0)
        return TRUE;
    return host->machine->compat &&
           (!host->limit || img_version_compare_written(host->limit->cuda, cuda) >= 0);
}

static void refuse_driver(const Host *host, ImgFitLevel level, const char *what, const char *cuda)
{
    gboolean is_toolkit = img_text_is(what, "CUDA");
    object(host, level, "%s%sCUDA %s needs driver %s or newer, not %s", is_toolkit ? "" : what,
           is_toolkit ? "" : "'s ", cuda, oldest_driver(host->workspace, cuda),
           host->machine->driver);
}

static const ImgNeed *find_need(const GPtrArray *needs, const char *kind)
{
    img_foreach (const ImgNeed *, need, needs) {
        if (img_text_is(need->kind, kind))
            return need;
    }
    return NULL;
}

static gboolean has_dropped(const ImgCudaRelease *release, const char *gpu)
{
    return gpu && release->archs && img_version_compare(gpu, release->archs) < 0;
}

static void hold_cuda(const Host *host, const ImgNeed *need)
{
    const ImgCudaRelease *release = find_release(host->workspace, need->value);
    if (!driver_runs(host, need->value))
        refuse_driver(host, IMG_FIT_NEVER, need->what, need->value);
    if (release && has_dropped(release, host->gpu))
        object(host, IMG_FIT_NEVER, "CUDA %s has dropped sm_%s", need->value, host->gpu);
}

/* A cuDNN before 9 compiles all its PTX on a GPU that it lacks code for, which takes minutes. */
static void hold_toolkit(const Host *host, const GPtrArray *needs, const ImgNeed *need)
{
    const ImgCudaRelease *release = img_gpus_cuda_release(host->workspace, need->value);
    const ImgNeed *cudnn = find_need(needs, "cudnn");
    hold_cuda(host, need);
    if (host->limit && img_version_compare_written(host->limit->cuda, need->value) < 0)
        object(host, IMG_FIT_NO_PTX,
               "native code runs, but driver %s cannot compile the PTX of CUDA %s",
               host->machine->driver, need->value);
    if (!host->gpu || !release || !release->archs)
        return;
    g_autofree char *target = img_gpus_best_target(release, host->gpu);
    if (!target)
        object(host,
               cudnn && img_version_compare(cudnn->value, "9") < 0 ? IMG_FIT_NEVER
                                                                   : IMG_FIT_NO_CODE,
               "CUDA %s has no code for sm_%s", need->value, host->gpu);
}

static void hold_cudnn(const Host *host, const ImgNeed *need)
{
    g_autofree char *unmet =
        host->gpu ? img_gpus_unmet_by_cudnn(host->workspace, need->value, host->gpu) : NULL;
    if (unmet)
        object(host, IMG_FIT_NEVER, "cuDNN %s needs %s, not sm_%s", need->value, unmet, host->gpu);
}

static void hold_requirement(const Host *host, const ImgNeed *need)
{
    const ImgMachine *machine = host->machine;
    if (img_gpus_may_enforce(machine) &&
        img_gpus_requirement_met(host->workspace, need->value, machine) == IMG_MET_NO)
        object(host, IMG_FIT_SHUT_OUT,
               "driver %s does not meet %.*s in %s, so NVIDIA's hook refuses to start it",
               img_text_or(machine->driver, "unknown"), (int)strcspn(need->value, " "), need->value,
               need->what);
}

/* From bad to good. */
typedef enum { BUILD_TOO_NEW, BUILD_LACKS_GPU, BUILD_HAS_NEWER_PTX, BUILD_RUNS } BuildFit;

static BuildFit hold_target(const Host *host, const char *target)
{
    char *rest = NULL;
    ImgGpuArch code = {g_ascii_strtoull(target + strcspn(target, G_CSET_DIGITS), &rest, 10),
                       .ptx = g_str_has_prefix(target, "compute")};
    if (g_ascii_islower(*rest))
        code.suffix = *rest;
    if (!img_gpuarch_runs_on(code, g_ascii_strtoull(host->gpu, NULL, 10)))
        return BUILD_LACKS_GPU;
    const char *ptx = strchr(target, '@'), *newest = host->limit ? host->limit->ptx : NULL;
    return ptx && newest && img_version_compare(ptx + 1, newest) > 0 ? BUILD_HAS_NEWER_PTX
                                                                     : BUILD_RUNS;
}

static const char *cuda_of(const char *build)
{
    return build + strcspn(build, G_CSET_DIGITS);
}

static BuildFit hold_build(const Host *host, const char *build)
{
    g_autoptr(ImgList) words = img_list_split(build, " ");
    if (!driver_runs(host, cuda_of(build)))
        return BUILD_TOO_NEW;
    BuildFit best = host->gpu && words->len > 1 ? BUILD_LACKS_GPU : BUILD_RUNS;
    for (guint i = 1; best != BUILD_RUNS && i < words->len; i++) {
        BuildFit own = hold_target(host, words->pdata[i]);
        best = MAX(best, own);
    }
    return best;
}

/* The oldest major version of CUDA among the builds of a file. */
static char *oldest_cuda(const ImgNeed *need)
{
    g_autoptr(ImgList) builds = img_list_split(need->value, "|");
    const char *oldest = NULL;
    img_list_each (builds, build) {
        if (!oldest || img_version_compare(cuda_of(build), oldest) < 0)
            oldest = cuda_of(build);
    }
    return img_version_cut(img_text_or(oldest, "0"), 1);
}

static void hold_code(const Host *host, const ImgNeed *need)
{
    g_autoptr(ImgList) builds = img_list_split(need->value, "|");
    BuildFit best = BUILD_TOO_NEW;
    img_list_each (builds, build) {
        BuildFit own = hold_build(host, build);
        best = MAX(best, own);
    }
    if (best == BUILD_RUNS || builds->len == 0)
        return;
    g_autofree char *name = g_path_get_basename(need->what), *cuda = oldest_cuda(need);
    g_autofree char *targets = img_text_remove("cuda[0-9]+ ?|@[0-9.]+", need->value);
    if (best == BUILD_TOO_NEW)
        refuse_driver(host, IMG_FIT_NEVER, name, cuda);
    else if (best == BUILD_LACKS_GPU)
        object(host, IMG_FIT_NO_CODE, "%s has no code for sm_%s, only for %s", name, host->gpu,
               g_strdelimit(targets, "|", ' '));
    else
        object(host, IMG_FIT_NO_CODE, "%s has only PTX for sm_%s, which is too new for driver %s",
               name, host->gpu, host->machine->driver);
}

static void hold_all(const Host *host, const GPtrArray *needs)
{
    img_foreach (const ImgNeed *, need, needs) {
        if (img_text_is(need->kind, "toolkit"))
            hold_toolkit(host, needs, need);
        else if (img_text_is(need->kind, "cuda"))
            hold_cuda(host, need);
        else if (img_text_is(need->kind, "cudnn"))
            hold_cudnn(host, need);
        else if (img_text_is(need->kind, "code"))
            hold_code(host, need);
        else if (img_text_is(need->kind, "require"))
            hold_requirement(host, need);
    }
}

ImgFit img_needs_fit(const ImgWorkspace *workspace, const GPtrArray *needs,
                     const ImgMachine *machine)
{
    const ImgNeed *compat = find_need(needs, "compat");
    const ImgCudaRelease *lent =
        compat ? img_gpus_release_of_driver(workspace, compat->value) : NULL;
    const ImgCudaRelease *limit = img_gpus_limit(workspace, machine, lent ? lent->cuda : NULL);
    g_autoptr(ImgList) gpus = img_gpus_of_machine(workspace, machine);
    ImgFit fit = {0};
    for (guint i = 0; i < MAX(gpus->len, 1); i++)
        hold_all(&(Host){workspace, machine, img_at(gpus, i), limit, &fit}, needs);
    return fit;
}

static const char *newer(const char *one, const char *other)
{
    return !one || (other && img_version_compare(other, one) > 0) ? other : one;
}

static ImgList *list_known_gpus(const ImgWorkspace *workspace)
{
    g_autoptr(ImgList) gpus = img_list_new();
    img_foreach (const ImgCudaRelease *, release, workspace->tables->cudas) {
        g_autoptr(ImgList) archs = img_list_split(release->archs, " ");
        img_list_each (archs, arch) {
            if (g_ascii_isdigit(arch[strlen(arch) - 1]))
                img_list_add_once(gpus, arch);
        }
    }
    return img_list_sorted(gpus, img_version_compare);
}

ImgNeedsSummary img_needs_summarise(const ImgWorkspace *workspace, const GPtrArray *needs)
{
    ImgNeedsSummary summary = {.archs = img_list_new()};
    img_foreach (const ImgNeed *, need, needs) {
        if (!img_text_matches("toolkit|cuda|code", need->kind))
            continue;
        g_autofree char *cuda =
            img_text_is(need->kind, "code") ? oldest_cuda(need) : g_strdup(need->value);
        const ImgCudaRelease *release = find_release(workspace, cuda);
        summary.driver = newer(summary.driver, oldest_driver(workspace, cuda));
        summary.full_driver = newer(summary.full_driver, release ? release->driver : NULL);
    }
    g_autoptr(ImgList) gpus = list_known_gpus(workspace);
    img_list_each (gpus, gpu) {
        g_auto(ImgFit) fit = {0};
        hold_all(&(Host){workspace, &(ImgMachine){.attach = IMG_ROUTE_CDI}, gpu, NULL, &fit},
                 needs);
        img_list_add(summary.archs, fit.level == IMG_FIT_WHOLE ? gpu : NULL);
    }
    return summary;
}
