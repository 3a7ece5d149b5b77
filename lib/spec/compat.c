#include "spec/compat.h"

#include "core/text.h"
#include "core/version.h"
#include "spec/gpus.h"

typedef struct {
    ImgSpec *spec;
    const ImgWorkspace *workspace;
    const json_t *row;
    const char *cuda;
} Check;

/* Whether a row of cuda.tsv suits @want, by its @column. */
typedef gboolean (*Suits)(const json_t *row, const char *column, const char *want);

static gboolean within_limit(const json_t *row, const char *column, const char *want)
{
    const char *limit = img_json_text(row, column);
    return limit && img_version_compare_written(want, limit) <= 0;
}

static gboolean is_listed(const json_t *row, const char *column, const char *want)
{
    g_autoptr(json_t) words = img_text_words(img_json_text(row, column), " ");
    return img_json_has(words, want);
}

static gboolean in_ranges(const json_t *row, const char *column, const char *want)
{
    g_autoptr(json_t) ranges = img_text_words(img_json_text(row, column), " ");
    img_json_each (ranges, each) {
        const char *low = json_string_value(each), *dash = strchr(low, '-');
        if (img_version_compare_written(want, low) >= 0 &&
            img_version_compare_written(want, dash ? dash + 1 : low) <= 0)
            return TRUE;
    }
    return FALSE;
}

static gboolean driver_suffices(const json_t *row, const char *column, const char *driver)
{
    const char *needed = img_text_or(img_json_text(row, column), img_json_text(row, "driver"));
    return needed && img_version_compare_written(driver, needed) >= 0;
}

/* The release next to ours in the table that suits, as advice. The caller frees it. */
static char *nearest_cuda(const Check *check, Suits suits, const char *column, const char *want)
{
    const json_t *rows = check->workspace->cudas;
    gsize ours = 0;
    while (json_array_get(rows, ours) != check->row)
        ours++;
    for (gsize step = 2; step < 2 * json_array_size(rows); step++) {
        const json_t *row = json_array_get(rows, step % 2 ? ours - step / 2 : ours + step / 2);
        if (row && suits(row, column, want))
            return g_strconcat("use cuda", img_json_text(row, "cuda"), NULL);
    }
    return g_strdup("no known CUDA suits it");
}

const char *img_compat_host_compiler(const ImgSpec *spec, const char **version)
{
    const json_t *among = json_object_size(spec->nvcc_host) ? spec->nvcc_host : spec->versions;
    const char *compiler = json_object_get(among, "clang") ? "clang" : "gcc";
    *version = img_json_text(among, compiler);
    return compiler;
}

static void check_compiler(const Check *check)
{
    const char *named = NULL, *compiler = img_compat_host_compiler(check->spec, &named);
    g_autofree char *major =
        img_version_cut(img_text_or(named, img_json_text(check->spec->system, "gcc")), 1);
    g_autofree char *disputed = g_strconcat(compiler, "_disputed", NULL);
    g_autofree char *rule = g_strconcat(compiler, "-too-new", NULL);
    const char *limit = img_json_text(check->row, compiler);
    if (within_limit(check->row, compiler, major))
        return;
    if (!limit || within_limit(check->row, disputed, major)) {
        img_spec_add_problem(
            check->spec, "warning", rule,
            "sources do not agree that nvcc %s accepts %s %s; the checks will tell", check->cuda,
            compiler, major);
        return;
    }
    g_autofree char *other = nearest_cuda(check, within_limit, compiler, major);
    img_spec_add_problem(
        check->spec, "error", rule,
        "%s %s%s is too new: nvcc %s accepts %s up to %s (rule %s). Use %s%s, or %s; or give nvcc "
        "a compiler of its own with "
        "`nvcc_host: gcc%s` in the image's entry. `allow: [%s]` builds it regardless",
        compiler, major, named ? "" : ", the distribution's own,", check->cuda, compiler, limit,
        rule, compiler, limit, other, img_text_or(img_json_text(check->row, "gcc"), "N"), rule);
}

static gboolean newer_than_table(const Check *check, const char *cudnn)
{
    const json_t *cudas = check->workspace->cudas;
    const char *ranges =
        img_text_or(img_json_text(json_array_get(cudas, json_array_size(cudas) - 1), "cudnn"), "");
    return img_version_compare_written(cudnn, strrchr(ranges, '-') ? strrchr(ranges, '-') + 1
                                                                   : ranges) > 0;
}

static void check_cudnn(const Check *check)
{
    const char *cudnn = img_spec_version(check->spec, "cudnn"),
               *built = img_json_text(check->row, "cudnn");
    if (!cudnn || in_ranges(check->row, "cudnn", cudnn))
        return;
    if (!built || in_ranges(check->row, "cudnn_disputed", cudnn) ||
        newer_than_table(check, cudnn)) {
        img_spec_add_problem(check->spec, "warning", "cudnn-for-cuda",
                             "images/cuda.tsv does not know of cuDNN %s for CUDA %s", cudnn,
                             check->cuda);
        return;
    }
    g_autofree char *other = nearest_cuda(check, in_ranges, "cudnn", cudnn);
    g_autoptr(json_t) ends = img_text_words(built, " -");
    const char *nearest = built;
    img_json_each (ends, end) {
        if (img_version_compare(json_string_value(end), cudnn) < 0)
            nearest = json_string_value(end);
    }
    g_autofree char *major = img_version_cut(nearest, img_version_length(cudnn));
    img_spec_add_problem(check->spec, "error", "cudnn-for-cuda",
                         "cuDNN %s was never built for CUDA %s, which has %s (rule "
                         "cudnn-for-cuda). Use cudnn%s, or %s. "
                         "`allow: [cudnn-for-cuda]` in the image's entry builds it regardless",
                         cudnn, check->cuda, built, major, other);
}

static void check_archs(const Check *check, const char *list, const char *whose,
                        const char *way_out)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) archs = img_gpus_expand(check->workspace, list, &cause);
    if (!archs)
        img_spec_add_problem(check->spec, "error", "entry", "%s: %s", whose, cause->message);
    img_json_each (archs, each) {
        g_autofree char *arch =
            g_strndup(json_string_value(each), strcspn(json_string_value(each), "+"));
        if (is_listed(check->row, "archs", arch))
            continue;
        g_autofree char *other = nearest_cuda(check, is_listed, "archs", arch);
        if (!img_json_text(check->row, "archs") || is_listed(check->row, "archs_disputed", arch))
            img_spec_add_problem(check->spec, "warning", "gpu-arch",
                                 "sources do not agree that CUDA %s can target sm_%s (%s)",
                                 check->cuda, arch, whose);
        else
            img_spec_add_problem(check->spec, "error", "gpu-arch",
                                 "CUDA %s cannot target sm_%s, for %s (rule gpu-arch): %s, or %s. "
                                 "`allow: [gpu-arch]` in the image's entry builds it regardless",
                                 check->cuda, arch, whose, other, way_out);
    }
}

static void check_machine(const Check *check, const json_t *machine)
{
    const char *name = img_json_text(machine, "name"), *driver = img_json_text(machine, "driver");
    g_autofree char *whose = g_strdup_printf("the fleet's '%s'", name);
    check_archs(check, img_json_text(machine, "arch"), whose,
                "list the machines that it is for under `fleet:` in its entry");
    const char *full = img_json_text(check->row, "driver");
    if (!driver || !full || img_json_flag(machine, "compat") ||
        driver_suffices(check->row, "driver", driver))
        return;
    if (driver_suffices(check->row, "oldest_driver", driver)) {
        img_spec_add_problem(check->spec, "warning", "driver-too-old",
                             "%s has driver %s, older than CUDA %s's own (%s): native code runs "
                             "there, but PTX does not",
                             whose, driver, check->cuda, full);
        return;
    }
    g_autofree char *other = nearest_cuda(check, driver_suffices, "oldest_driver", driver);
    img_spec_add_problem(
        check->spec, "error", "driver-too-old",
        "%s has driver %s, and CUDA %s needs %s (rule driver-too-old): %s, or update the driver, "
        "or mark a data-centre GPU "
        "`compat: true`. `allow: [driver-too-old]` in the image's entry builds it regardless",
        whose, driver, check->cuda, img_text_or(img_json_text(check->row, "oldest_driver"), full),
        other);
}

static gboolean glibc_suits(const json_t *row, const char *column, const char *glibc)
{
    return !img_json_text(row, column) || within_limit(row, column, glibc);
}

static void check_glibc(const Check *check)
{
    const char *glibc = img_json_text(check->spec->system, "glibc");
    if (glibc_suits(check->row, "glibc", glibc))
        return;
    g_autofree char *other = nearest_cuda(check, glibc_suits, "glibc", glibc);
    img_spec_add_problem(check->spec, "error", "glibc-too-new",
                         "%s has glibc %s, whose maths functions clash with the headers of CUDA %s "
                         "(rule glibc-too-new): %s, or an older system. "
                         "`allow: [glibc-too-new]` in the image's entry builds it regardless",
                         img_json_text(check->spec->system, "codename"), glibc, check->cuda, other);
}

void img_compat_check_cudnn(ImgSpec *spec, const ImgWorkspace *workspace, const char *cudnn)
{
    const json_t *row = NULL;
    img_json_each (cudnn ? workspace->cudnns : NULL, each) {
        if (img_version_compare(img_json_text(each, "cudnn"), cudnn) <= 0)
            row = each;
    }
    img_json_each (row ? spec->fleet : NULL, machine) {
        g_autoptr(json_t) archs = img_gpus_expand(workspace, img_json_text(machine, "arch"), NULL);
        const char *arch = json_string_value(json_array_get(archs, 0)),
                   *oldest = img_json_text(row, "oldest_arch");
        if (arch && img_version_compare(arch, oldest) < 0)
            img_spec_add_problem(spec, "error", "gpu-arch",
                                 "cuDNN %s needs sm_%s or newer, and the fleet's '%s' is sm_%.*s "
                                 "(rule gpu-arch): pin an "
                                 "older one with `cudnn:`, or list the machines that it is for "
                                 "under `fleet:` in its entry",
                                 cudnn, oldest, img_json_text(machine, "name"),
                                 (int)strcspn(arch, "+"), arch);
    }
}

void img_compat_check(ImgSpec *spec, const ImgWorkspace *workspace)
{
    const char *cuda = img_spec_version(spec, "cuda");
    if (!cuda)
        return;
    img_compat_check_cudnn(spec, workspace, img_spec_version(spec, "cudnn"));
    const json_t *row = img_gpus_cuda_row(workspace, cuda);
    if (!row) {
        img_spec_add_problem(spec, "warning", "unknown-cuda",
                             "CUDA %s is not in images/cuda.tsv, so only the checks can tell "
                             "whether it suits the rest",
                             cuda);
        return;
    }
    Check check = {spec, workspace, row, img_json_text(row, "cuda")};
    check_compiler(&check);
    check_cudnn(&check);
    check_glibc(&check);
    check_archs(&check, img_json_text(spec->entry, "arch_list"), "arch_list", "take it out");
    img_json_each (spec->fleet, machine)
        check_machine(&check, machine);
}
