#include "spec/compat.h"

#include "core/text.h"
#include "core/version.h"
#include "spec/gpus.h"

typedef struct {
    ImgSpec *spec;
    const ImgWorkspace *workspace;
    const ImgCudaRelease *release;
    const char *cuda;
} Check;

static gboolean within_limit(const char *limit, const char *version)
{
    return limit && img_version_compare_written(version, limit) <= 0;
}

static gboolean is_listed(const char *list, const char *word)
{
    g_autoptr(ImgList) words = img_list_split(list, " ");
    return img_list_has(words, word);
}

/* Whether a release of CUDA suits a version of something else. */
typedef gboolean (*Suits)(const ImgCudaRelease *release, const char *version);

static gboolean suits_gcc(const ImgCudaRelease *release, const char *major)
{
    return within_limit(release->gcc, major);
}

static gboolean suits_clang(const ImgCudaRelease *release, const char *major)
{
    return within_limit(release->clang, major);
}

static gboolean suits_cudnn(const ImgCudaRelease *release, const char *cudnn)
{
    return img_version_in_ranges(release->cudnn, cudnn);
}

static gboolean suits_arch(const ImgCudaRelease *release, const char *arch)
{
    return is_listed(release->archs, arch);
}

static gboolean suits_gpu(const ImgCudaRelease *release, const char *gpu)
{
    g_autofree char *target = img_gpus_best_target(release, gpu);
    return target != NULL;
}

static gboolean suits_glibc(const ImgCudaRelease *release, const char *glibc)
{
    return !release->glibc || within_limit(release->glibc, glibc);
}

static gboolean suits_driver(const ImgCudaRelease *release, const char *driver)
{
    const char *needed = img_text_or(release->oldest_driver, release->driver);
    return needed && img_version_compare_written(driver, needed) >= 0;
}

/* The release next to ours in the table that suits, as advice. */
static char *nearest_cuda(const Check *check, Suits suits, const char *version)
{
    const GPtrArray *releases = check->workspace->tables->cudas;
    gsize ours = 0;
    while (img_at(releases, ours) != check->release)
        ours++;
    for (gsize step = 2; step < 2 * img_count(releases); step++) {
        const ImgCudaRelease *release =
            img_at(releases, step % 2 ? ours - step / 2 : ours + step / 2);
        if (release && suits(release, version))
            return g_strconcat("use cuda", release->cuda, NULL);
    }
    return g_strdup("no known CUDA suits it");
}

const char *img_compat_host_compiler(const ImgSpec *spec, const char **version)
{
    const ImgMap *among = img_map_size(spec->nvcc_host) > 0 ? spec->nvcc_host : spec->versions;
    const char *compiler = img_map_get(among, "clang") ? "clang" : "gcc";
    *version = img_map_get(among, compiler);
    return compiler;
}

static void check_compiler(const Check *check)
{
    const char *named = NULL, *compiler = img_compat_host_compiler(check->spec, &named);
    g_autofree char *major = img_version_cut(img_text_or(named, check->spec->system->gcc), 1);
    gboolean is_gcc = img_text_is(compiler, "gcc");
    const char *rule = is_gcc ? "gcc-too-new" : "clang-too-new";
    const char *limit = is_gcc ? check->release->gcc : check->release->clang;
    const char *disputed = is_gcc ? check->release->gcc_disputed : check->release->clang_disputed;
    if (within_limit(limit, major))
        return;
    if (!limit || within_limit(disputed, major)) {
        img_spec_add_problem(
            check->spec, IMG_PROBLEM_WARNING, rule,
            "sources do not agree that nvcc %s accepts %s %s; the checks will tell", check->cuda,
            compiler, major);
        return;
    }
    g_autofree char *other = nearest_cuda(check, is_gcc ? suits_gcc : suits_clang, major);
    img_spec_add_problem(
        check->spec, IMG_PROBLEM_ERROR, rule,
        "%s %s%s is too new: nvcc %s accepts %s up to %s (rule %s). Use %s%s, or %s; or give nvcc "
        "a compiler of its own with "
        "`nvcc_host: gcc%s` in the image's entry. `allow: [%s]` builds it regardless",
        compiler, major, named ? "" : ", the distribution's own,", check->cuda, compiler, limit,
        rule, compiler, limit, other, img_text_or(check->release->gcc, "N"), rule);
}

gboolean img_compat_excuses_compiler(const ImgSpec *spec)
{
    img_foreach (const ImgProblem *, problem, spec->problems) {
        if (img_text_matches("(gcc|clang)-too-new", problem->rule) &&
            img_list_has(spec->entry->allow, problem->rule))
            return img_version_compare(img_spec_version(spec, "cuda"), "11") >= 0;
    }
    return FALSE;
}

static gboolean newer_than_table(const Check *check, const char *cudnn)
{
    const char *ranges = img_text_or(img_gpus_newest_release(check->workspace)->cudnn, "");
    return img_version_compare_written(cudnn, strrchr(ranges, '-') ? strrchr(ranges, '-') + 1
                                                                   : ranges) > 0;
}

static void check_cudnn(const Check *check)
{
    const char *cudnn = img_spec_version(check->spec, "cudnn"), *built = check->release->cudnn;
    if (!cudnn || suits_cudnn(check->release, cudnn))
        return;
    if (!built || img_version_in_ranges(check->release->cudnn_disputed, cudnn) ||
        newer_than_table(check, cudnn)) {
        img_spec_add_problem(check->spec, IMG_PROBLEM_WARNING, "cudnn-for-cuda",
                             "images/cuda.tsv does not know of cuDNN %s for CUDA %s", cudnn,
                             check->cuda);
        return;
    }
    g_autofree char *other = nearest_cuda(check, suits_cudnn, cudnn);
    g_autoptr(ImgList) ends = img_list_split(built, " -");
    const char *nearest = built;
    img_list_each (ends, end) {
        if (img_version_compare(end, cudnn) < 0)
            nearest = end;
    }
    g_autofree char *major = img_version_cut(nearest, img_version_length(cudnn));
    img_spec_add_problem(check->spec, IMG_PROBLEM_ERROR, "cudnn-for-cuda",
                         "cuDNN %s was never built for CUDA %s, which has %s (rule "
                         "cudnn-for-cuda). Use cudnn%s, or %s. "
                         "`allow: [cudnn-for-cuda]` in the image's entry builds it regardless",
                         cudnn, check->cuda, built, major, other);
}

static void check_archs(const Check *check, const char *list, Suits suits, const char *whose,
                        const char *way_out)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgList) archs = img_gpus_expand(check->workspace, list, &cause);
    if (!archs)
        img_spec_add_problem(check->spec, IMG_PROBLEM_ERROR, "entry", "%s: %s", whose,
                             cause->message);
    img_list_each (archs, each) {
        g_autofree char *arch = g_strndup(each, strcspn(each, "+"));
        if (suits(check->release, arch))
            continue;
        g_autofree char *other = nearest_cuda(check, suits, arch);
        if (!check->release->archs || is_listed(check->release->archs_disputed, arch))
            img_spec_add_problem(check->spec, IMG_PROBLEM_WARNING, "gpu-arch",
                                 "sources do not agree that CUDA %s can target sm_%s (%s)",
                                 check->cuda, arch, whose);
        else
            img_spec_add_problem(check->spec, IMG_PROBLEM_ERROR, "gpu-arch",
                                 "CUDA %s cannot target sm_%s, for %s (rule gpu-arch): %s, or %s. "
                                 "`allow: [gpu-arch]` in the image's entry builds it regardless",
                                 check->cuda, arch, whose, other, way_out);
    }
}

static void check_arch_list_covers(const Check *check)
{
    const char *written = check->spec->entry->arch_list;
    g_autoptr(ImgList) listed = img_gpus_expand(check->workspace, written, NULL);
    g_autoptr(ImgList) uncovered = img_gpus_uncovered(check->workspace, listed, check->spec->fleet);
    img_list_each (img_count(listed) > 0 ? uncovered : NULL, gpu) {
        if (suits_gpu(check->release, gpu))
            img_spec_add_problem(check->spec, IMG_PROBLEM_ERROR, "gpu-arch",
                                 "arch_list is %s, so extensions would have no code for the "
                                 "fleet's sm_%s (rule gpu-arch): add it, or list the machines that "
                                 "the image is for under `fleet:` in its entry",
                                 written, gpu);
    }
}

static void check_machine(const Check *check, const ImgMachine *machine)
{
    const char *name = machine->name, *driver = machine->driver;
    g_autofree char *whose = g_strdup_printf("the fleet's '%s'", name);
    check_archs(check, machine->arch, suits_gpu, whose,
                "list the machines that it is for under `fleet:` in its entry");
    const char *full = check->release->driver;
    if (!driver || !full || machine->compat || img_version_compare_written(driver, full) >= 0)
        return;
    if (suits_driver(check->release, driver)) {
        img_spec_add_problem(check->spec, IMG_PROBLEM_WARNING, "driver-too-old",
                             "%s has driver %s, older than CUDA %s's own (%s): native code runs "
                             "there, but PTX does not",
                             whose, driver, check->cuda, full);
        return;
    }
    g_autofree char *other = nearest_cuda(check, suits_driver, driver);
    img_spec_add_problem(
        check->spec, IMG_PROBLEM_ERROR, "driver-too-old",
        "%s has driver %s, and CUDA %s needs %s (rule driver-too-old): %s, or update the driver, "
        "or mark a data-centre GPU "
        "`compat: true`. `allow: [driver-too-old]` in the image's entry builds it regardless",
        whose, driver, check->cuda, img_text_or(check->release->oldest_driver, full), other);
}

static void check_glibc(const Check *check)
{
    const char *glibc = check->spec->system->glibc;
    if (suits_glibc(check->release, glibc))
        return;
    g_autofree char *other = nearest_cuda(check, suits_glibc, glibc);
    img_spec_add_problem(check->spec, IMG_PROBLEM_ERROR, "glibc-too-new",
                         "%s has glibc %s, whose maths functions clash with the headers of CUDA %s "
                         "(rule glibc-too-new): %s, or an older system. "
                         "`allow: [glibc-too-new]` in the image's entry builds it regardless",
                         check->spec->system->codename, glibc, check->cuda, other);
}

void img_compat_check_cudnn(const ImgSpec *spec, const ImgWorkspace *workspace, const char *cudnn,
                            GPtrArray *problems)
{
    img_foreach (const ImgMachine *, machine, cudnn ? spec->fleet : NULL) {
        g_autoptr(ImgList) gpus = img_gpus_of_machine(workspace, machine);
        g_autofree char *unmet =
            gpus->len > 0 ? img_gpus_unmet_by_cudnn(workspace, cudnn, gpus->pdata[0]) : NULL;
        if (unmet)
            img_problems_add(problems, spec->entry, IMG_PROBLEM_ERROR, "gpu-arch",
                             "cuDNN %s needs %s, and the fleet's '%s' is sm_%s (rule gpu-arch): "
                             "pin another with `cudnn:`, or list the machines that it is for "
                             "under `fleet:` in its entry",
                             cudnn, unmet, machine->name, (char *)gpus->pdata[0]);
    }
}

static void check_library(ImgSpec *spec, const ImgComponent *library, const char *version)
{
    g_autofree char *major = img_version_cut(img_spec_version(spec, "cuda"), 1);
    const char *built = img_map_get(library->fits, major);
    if (img_version_in_ranges(built, version))
        return;
    g_autoptr(ImgList) all = img_list_new();
    gboolean is_newer = TRUE;
    img_map_each (library->fits, fit) {
        gboolean is_open = g_str_has_suffix(fit->text, "-");
        img_list_addf(all, "CUDA %s has %.*s%s", fit->key, (int)strlen(fit->text) - is_open,
                      fit->text, is_open ? " onwards" : "");
        is_newer &= img_version_compare(major, fit->key) > 0;
    }
    g_autofree char *known = img_list_join(all, ", ");
    /* An own Dockerfile may have a source that we do not know of. */
    gboolean is_sure = !is_newer && !spec->entry->dockerfile;
    img_spec_add_problem(
        spec, is_sure ? IMG_PROBLEM_ERROR : IMG_PROBLEM_WARNING, "library-for-cuda",
        "%s%s is not known to be built for CUDA %s (rule library-for-cuda): %s%s", library->name,
        version, major, known,
        is_sure ? ". `allow: [library-for-cuda]` in the image's entry builds it regardless" : "");
}

void img_compat_check(ImgSpec *spec, const ImgWorkspace *workspace)
{
    const char *cuda = img_spec_version(spec, "cuda");
    if (!cuda)
        return;
    img_compat_check_cudnn(spec, workspace, img_spec_version(spec, "cudnn"), spec->problems);
    img_map_each (spec->versions, wanted) {
        const ImgComponent *component = img_map_find(workspace->components, wanted->key);
        if (component && component->fits)
            check_library(spec, component, wanted->text);
    }
    const ImgCudaRelease *release = img_gpus_cuda_release(workspace, cuda);
    if (!release) {
        img_spec_add_problem(spec, IMG_PROBLEM_WARNING, "unknown-cuda",
                             "CUDA %s is not in images/cuda.tsv, so only the checks can tell "
                             "whether it suits the rest",
                             cuda);
        return;
    }
    Check check = {spec, workspace, release, release->cuda};
    if (img_spec_has_nvcc(spec))
        check_compiler(&check);
    check_cudnn(&check);
    if (img_spec_has_nvcc(spec))
        check_glibc(&check);
    check_archs(&check, spec->entry->arch_list, suits_arch, "arch_list", "take it out");
    if (img_spec_has_nvcc(spec) && !spec->entry->dockerfile)
        check_arch_list_covers(&check);
    img_foreach (const ImgMachine *, machine, spec->fleet)
        check_machine(&check, machine);
}
