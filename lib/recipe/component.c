#include "recipe/component.h"

#include "core/table.h"
#include "core/text.h"
#include "core/units.h"
#include "core/version.h"
#include "spec/compat.h"

enum { DEFAULT_ORDER = 50 };

/* The oldest glibc of each generation of conda-forge's builds. Images within one share parts. */
static const char *glibc_floor(const ImgSpec *spec)
{
    return img_version_compare(img_json_text(spec->system, "glibc"), "2.28") < 0 ? "2.17" : "2.28";
}

static char *fill_slots(const char *text, const char *version, const char *prefix)
{
    GString *filled = g_string_new(text);
    g_autofree char *major = img_version_cut(version, 1);
    g_string_replace(filled, "{prefix}", prefix, 0);
    g_string_replace(filled, "{version}", version, 0);
    g_string_replace(filled, "{major}", major, 0);
    return g_string_free(filled, FALSE);
}

static char *component_prefix(const ImgWorkspace *workspace, const char *name, const char *version)
{
    g_autofree char *usual = g_strconcat("/opt/", name, NULL);
    return fill_slots(img_text_or(img_json_text(workspace->components, name, "prefix"), usual),
                      version, "");
}

static gboolean version_suits(const char *want, const char *have)
{
    return g_ascii_isdigit(*want) ? img_version_matches(want, have)
                                  : !*want || img_text_is(want, have);
}

static const char *packaged_version(const json_t *manifest, const ImgSpec *spec,
                                    const char *version)
{
    img_json_each (img_json_get(manifest, "packaged", img_json_text(spec->system, "codename")),
                   each) {
        if (version_suits(version, json_string_value(each)))
            return json_string_value(each);
    }
    return NULL;
}

static void add_packages(json_t *variables, const json_t *manifest, const ImgSpec *spec)
{
    const char *keys[] = {img_json_text(spec->system, "codename"),
                          img_json_text(spec->system, "os"), "default"};
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++) {
        const json_t *packages = img_json_get(manifest, "packages", keys[i]);
        if (packages) {
            g_autofree char *list = img_json_join(packages, " ");
            img_json_set(variables, "PACKAGES", list);
            return;
        }
    }
}

/* Only the chosen row reaches the key, so that adding others rebuilds nothing. */
static gboolean add_download(json_t *variables, const ImgWorkspace *workspace, const ImgSpec *spec,
                             const char *name, const char *version, GError **error)
{
    g_autofree char *path = g_strconcat("images/components/", name, "/downloads.tsv", NULL);
    if (!img_fileset_get(workspace->files, path))
        return TRUE;
    const char *text = img_fileset_text(workspace->files, path, error);
    g_autoptr(json_t) rows = text ? img_table_parse(text, path, error) : NULL;
    const json_t *newest = NULL;
    img_json_each (rows, row) {
        const char *has = img_json_text(row, "version"), *cuda = img_json_text(row, "cuda"),
                   *arch = img_json_text(row, "arch");
        if (!has || !img_json_text(row, "url") ||
            !img_text_matches("[0-9a-f]{64}", img_json_text(row, "sha256")))
            return img_fail(error, IMG_ERROR_INVALID,
                            "%s: row %zu needs a version, a url and a sha256 of 64 hex digits",
                            path, row_index + 1);
        if (version_suits(version, has) && (!arch || img_text_is(arch, spec->arch)) &&
            (!cuda || img_version_matches(cuda, img_text_or(img_spec_version(spec, "cuda"), ""))) &&
            (!newest || img_version_compare(has, img_json_text(newest, "version")) > 0))
            newest = row;
    }
    json_object_set(variables, "DOWNLOAD_VERSION", json_object_get(newest, "version"));
    json_object_set(variables, "DOWNLOAD_URL", json_object_get(newest, "url"));
    json_object_set(variables, "DOWNLOAD_SHA256", json_object_get(newest, "sha256"));
    return rows != NULL;
}

/* A script is told only what it says that it uses, so that images which differ in the rest share
 * it. */
static void add_uses(json_t *variables, const json_t *manifest, const ImgSpec *spec,
                     gboolean is_part)
{
    const json_t *uses = json_object_get(manifest, "uses");
    if (!is_part || img_json_has(uses, "system") || json_object_get(manifest, "packages")) {
        img_json_set(variables, "OS", img_json_text(spec->system, "os"));
        img_json_set(variables, "CODENAME", img_json_text(spec->system, "codename"));
    }
    img_json_each (uses, each) {
        const char *used = json_string_value(each), *version = img_spec_version(spec, used);
        json_object_set(variables, used, img_json_get(spec->entry, "args", used));
        if (!version)
            continue;
        g_autofree char *upper = g_strdelimit(g_ascii_strup(used, -1), "-", '_');
        g_autofree char *variable = g_strconcat(upper, "_VERSION", NULL);
        g_autofree char *minor = img_version_cut(version, 2);
        img_json_set(variables, variable, img_text_is(used, "cuda") ? minor : version);
    }
}

static void add_environment(json_t *component, const json_t *manifest, const char *version,
                            const char *prefix)
{
    img_json_each_member (json_object_get(manifest, "env"), name, value) {
        g_autofree char *filled = fill_slots(json_string_value(value), version, prefix);
        img_json_set(img_json_ensure(component, "env", json_object), name, filled);
    }
    img_json_each_member (json_object_get(manifest, "paths"), name, folders) {
        g_autofree char *joined = img_json_join(folders, ":");
        g_autofree char *filled = fill_slots(joined, version, prefix);
        img_json_set(img_json_ensure(component, "paths", json_object), name, filled);
    }
}

static json_t *describe(const ImgWorkspace *workspace, const ImgSpec *spec, const char *name,
                        const char *version, GError **error)
{
    const json_t *manifest = json_object_get(workspace->components, name);
    const char *packaged = packaged_version(manifest, spec, version);
    gboolean is_part = img_json_is(manifest, "kind", "part") && !packaged;
    g_autofree char *prefix = component_prefix(workspace, name, version);
    g_autoptr(json_t) variables =
        json_pack("{ss ss ss ss* ss*}", "VERSION", version, "PREFIX", prefix, "ARCH", spec->arch,
                  "PACKAGED", packaged, "GLIBC", is_part ? glibc_floor(spec) : NULL);
    add_packages(variables, manifest, spec);
    add_uses(variables, manifest, spec, is_part);
    if (!add_download(variables, workspace, spec, name, version, error))
        return NULL;
    const char *step_kind = img_json_flag(manifest, "late") ? "late" : "step";
    json_t *component =
        json_pack("{ss ss++ ss sO sI sb sb}", "name", name, "id", name, *version ? "-" : "",
                  version, "kind", is_part ? "part" : step_kind, "variables", variables, "order",
                  (json_int_t)img_units_number(img_json_text(manifest, "order"), DEFAULT_ORDER),
                  "ldconfig", img_json_flag(manifest, "ldconfig"), "uses_base",
                  img_json_has(json_object_get(manifest, "uses"), "base"));
    add_environment(component, manifest, version, prefix);
    return component;
}

static int kind_rank(const json_t *component)
{
    return img_json_is(component, "kind", "part") + 2 * img_json_is(component, "kind", "late");
}

static gboolean comes_before(const json_t *a, const json_t *b)
{
    if (kind_rank(a) != kind_rank(b))
        return kind_rank(a) < kind_rank(b);
    if (img_json_int(a, "order") != img_json_int(b, "order"))
        return img_json_int(a, "order") < img_json_int(b, "order");
    return strcmp(img_json_text(a, "id"), img_json_text(b, "id")) < 0;
}

/* Returns the new component, borrowed. */
static json_t *add(json_t *components, const ImgWorkspace *workspace, const ImgSpec *spec,
                   const char *name, const char *version, GError **error)
{
    json_t *component = describe(workspace, spec, name, version, error);
    gsize at = 0;
    while (component && at < json_array_size(components) &&
           comes_before(json_array_get(components, at), component))
        at++;
    json_array_insert_new(components, at, component);
    return component;
}

/* nvcc takes the gcc on PATH unless it is told otherwise. */
static gboolean add_nvcc_host(json_t *components, const ImgWorkspace *workspace,
                              const ImgSpec *spec, GError **error)
{
    const char *version = NULL, *compiler = img_compat_host_compiler(spec, &version);
    gboolean separate =
        version && img_version_compare_written(
                       version, img_text_or(img_spec_version(spec, compiler), "0")) != 0;
    if (!img_spec_version(spec, "cuda") || (!separate && img_text_is(compiler, "gcc")))
        return TRUE;
    if (separate) {
        json_t *extra = add(components, workspace, spec, compiler, version, error);
        if (!extra)
            return FALSE;
        json_object_del(extra, "env");
        json_object_del(extra, "paths");
    }
    json_t *step = add(components, workspace, spec, "nvcc-host", "", error);
    if (!step)
        return FALSE;
    g_autofree char *prefix = component_prefix(workspace, compiler, version);
    g_autofree char *program =
        g_strconcat(prefix, img_text_is(compiler, "gcc") ? "/bin/g++" : "/bin/clang++", NULL);
    img_json_set(json_object_get(step, "variables"), "HOST_COMPILER", program);
    img_json_set(img_json_ensure(step, "env", json_object), "CUDAHOSTCXX", program);
    return TRUE;
}

json_t *img_components_choose(const ImgWorkspace *workspace, const ImgSpec *spec,
                              const json_t *base, GError **error)
{
    g_autoptr(json_t) components = json_array();
    img_json_each_member (spec->versions, name, version) {
        gboolean in_base = (img_text_is(name, "cuda") && !spec->own_cuda) ||
                           (img_text_is(name, "cudnn") && img_json_flag(base, "has_cudnn"));
        if (!in_base && !add(components, workspace, spec, name, json_string_value(version), error))
            return NULL;
    }
    return add_nvcc_host(components, workspace, spec, error) ? g_steal_pointer(&components) : NULL;
}

gboolean img_component_add_files(const ImgWorkspace *workspace, const json_t *component,
                                 ImgFileSet *context)
{
    img_fileset_add(context, "runtime/step.sh",
                    img_fileset_get(workspace->files, "images/runtime/step.sh"));
    if (img_json_is(component, "kind", "part"))
        img_fileset_add(context, "runtime/part.sh",
                        img_fileset_get(workspace->files, "images/runtime/part.sh"));
    g_autofree char *folder =
        g_strconcat("images/components/", img_json_text(component, "name"), "/", NULL);
    g_autoptr(ImgList) paths = img_fileset_paths(workspace->files, folder);
    gboolean any = FALSE;
    img_list_each (paths, path) {
        if (img_text_matches("component\\.yaml|check\\.sh|downloads\\.tsv|README(\\.md)?",
                             path + strlen(folder)))
            continue;
        img_fileset_add(context, path + strlen("images/"), img_fileset_get(workspace->files, path));
        any = TRUE;
    }
    return any;
}
