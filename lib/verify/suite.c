#include "verify/suite.h"

#include "config/inputs.h"
#include "core/digest.h"
#include "core/text.h"
#include "core/units.h"
#include "recipe/recipe.h"
#include "verify/probe.h"

enum { HASH_LENGTH = 8, COMPONENT_LIMIT_S = 300, CUSTOM_LIMIT_S = 600 };

/* With no name to go by, the CUDA checks run, and each skips itself where it finds nothing. Any
 * image may turn out to hold GPU code. */
static gboolean applies(const ImgSpec *spec, const char *needs)
{
    gboolean cuda = !spec->name || img_spec_version(spec, "cuda"),
             rocm = img_spec_version(spec, "rocm") != NULL;
    if (img_text_is(needs, "name"))
        return spec->name != NULL;
    if (img_text_matches("cuda|nvcc|gpu-nvcc", needs))
        return cuda;
    if (img_text_is(needs, "gpu"))
        return !rocm;
    if (img_text_is(needs, "cupti"))
        return cuda && img_json_flag(spec->entry, "cupti");
    if (img_text_is(needs, "fleet"))
        return !rocm && json_array_size(spec->fleet) > 0;
    return !img_text_is(needs, "rocm-gpu") || rocm;
}

static json_t *add_check(json_t *checks, const char *id, const char *script, const char *kind,
                         gint64 seconds, gboolean gpu)
{
    json_t *check = json_pack("{ss ss* ss sI sb}", "id", id, "script", script, "kind", kind,
                              "seconds", (json_int_t)seconds, "gpu", gpu);
    json_array_append_new(checks, check);
    return check;
}

static void add_row(json_t *checks, const ImgWorkspace *workspace, const json_t *row)
{
    const char *id = img_json_text(row, "id"), *needs = img_json_text(row, "needs");
    g_autofree char *path = g_strconcat("images/checks/", id, ".sh", NULL);
    json_t *check = add_check(
        checks, id, img_fileset_get(workspace->files, path) ? path + strlen("images/") : NULL,
        g_str_has_suffix(needs, "nvcc") ? "ours,started,nvcc" : "ours,started",
        img_units_seconds(img_json_text(row, "seconds"), COMPONENT_LIMIT_S),
        strstr(needs, "gpu") != NULL);
    json_object_set(check, "after", json_object_get(row, "after"));
}

json_t *img_suite_probe_job(const char *id)
{
    return json_pack("{ss si}", "id", id, "seconds", COMPONENT_LIMIT_S);
}

static void add_components(json_t *checks, const ImgWorkspace *workspace, const ImgSpec *spec)
{
    g_autoptr(json_t) names = img_json_keys(spec->versions),
                      sorted = img_json_sorted(names, strcmp);
    img_json_each (sorted, each) {
        const char *name = json_string_value(each);
        const json_t *manifest = json_object_get(workspace->components, name);
        g_autofree char *path = g_strconcat("images/components/", name, "/check.sh", NULL);
        /* No name promises what an internal component installs, so images made otherwise may lack
         * it. */
        if (!img_fileset_get(workspace->files, path) ||
            (img_json_flag(manifest, "internal") &&
             (spec->foreign || img_json_text(spec->entry, "dockerfile"))))
            continue;
        json_t *check = add_check(
            checks, name, path + strlen("images/"), "component",
            img_units_seconds(img_json_text(manifest, "check_timeout"), COMPONENT_LIMIT_S), FALSE);
        img_json_set(check, "want", img_spec_version(spec, name));
    }
}

static gboolean add_custom(json_t *checks, json_t *custom, GError **error)
{
    const char *id = img_json_text(custom, "id");
    if (img_json_find(checks, "id", id) || img_text_is(id, "fleet"))
        return img_fail(error, IMG_ERROR_INVALID, "checks: there is a check named '%s' already",
                        id);
    if (!img_json_text(custom, "run") == !img_json_text(custom, "script"))
        return img_fail(error, IMG_ERROR_INVALID, "checks: '%s' needs either `run` or `script`",
                        id);
    json_t *check = add_check(checks, id, "checks/custom.sh",
                              img_json_flag(custom, "gpu") ? "users,started" : "users",
                              img_units_seconds(img_json_text(custom, "timeout"), CUSTOM_LIMIT_S),
                              img_json_flag(custom, "gpu"));
    json_object_set(check, "custom", custom);
    return TRUE;
}

static gboolean check_waivers(const ImgWorkspace *workspace, const ImgSpec *spec,
                              const json_t *checks, GError **error)
{
    g_autoptr(json_t) known = img_json_keys(workspace->components);
    img_json_add(known, "fleet");
    img_json_each (workspace->checks, row)
        json_array_append(known, json_object_get(row, "id"));
    img_json_each (checks, check)
        json_array_append(known, json_object_get(check, "id"));
    img_json_each_member (json_object_get(spec->entry, "waive"), id, reason) {
        if (!img_json_has(known, id))
            return img_fail(error, IMG_ERROR_INVALID,
                            "waive: there is no check named '%s'; the nearest is '%s'", id,
                            img_text_nearest(id, known));
    }
    return TRUE;
}

json_t *img_suite_list(const ImgWorkspace *workspace, const ImgSpec *spec, GError **error)
{
    g_autoptr(json_t) checks = json_array();
    add_components(checks, workspace, spec);
    img_json_each (workspace->checks, row) {
        if (applies(spec, img_json_text(row, "needs")))
            add_row(checks, workspace, row);
    }
    img_json_each (json_object_get(spec->entry, "checks"), custom) {
        if (!add_custom(checks, custom, error))
            return NULL;
    }
    return check_waivers(workspace, spec, checks, error) ? g_steal_pointer(&checks) : NULL;
}

static void add_sources(ImgFileSet *files, const ImgWorkspace *workspace, const char *under_images)
{
    g_autofree char *prefix = g_strconcat("images/", under_images, NULL);
    g_autoptr(ImgList) paths = img_fileset_paths(workspace->files, prefix);
    img_list_each (paths, each) {
        g_autofree char *path = g_strconcat(IMG_CHECKS_FOLDER, each + strlen("images"), NULL);
        img_fileset_add(files, path, img_fileset_get(workspace->files, each));
    }
}

static gboolean add_users_path(ImgFileSet *files, const char *path, const ImgWorkspace *workspace,
                               const char *written, GError **error)
{
    g_autofree char *origin = written ? img_workspace_path(workspace, written, error) : NULL;
    if (!origin || !g_file_test(origin, G_FILE_TEST_IS_DIR))
        return !written || (origin && img_fileset_add_sources(files, path, origin, error));
    g_autoptr(ImgFileSet) project = img_fileset_new();
    if (!img_workspace_add_folder(workspace, project, written, NULL, NULL, error))
        return FALSE;
    g_autoptr(ImgList) inner = img_fileset_paths(project, "");
    img_list_each (inner, each) {
        g_autofree char *whole = g_build_filename(path, each, NULL);
        img_fileset_add(files, whole, img_fileset_get(project, each));
    }
    return TRUE;
}

static gboolean add_own_files(ImgFileSet *files, const ImgWorkspace *workspace, const json_t *check,
                              GError **error)
{
    const json_t *custom = json_object_get(check, "custom");
    if (img_json_text(check, "script"))
        add_sources(files, workspace, img_json_text(check, "script"));
    if (img_json_text(custom, "run"))
        img_fileset_add_text(files, IMG_CHECKS_FOLDER "/custom/script",
                             img_json_text(custom, "run"));
    if (add_users_path(files, IMG_CHECKS_FOLDER "/custom/script", workspace,
                       img_json_text(custom, "script"), error) &&
        add_users_path(files, IMG_CHECKS_FOLDER "/custom/files", workspace,
                       img_json_text(custom, "files"), error))
        return TRUE;
    g_prefix_error(error, "the check '%s': ", img_json_text(check, "id"));
    return FALSE;
}

static ImgFileSet *common_files(const ImgWorkspace *workspace)
{
    ImgFileSet *files = img_fileset_new();
    add_sources(files, workspace, "checks/run.sh");
    add_sources(files, workspace, "checks/lib/");
    add_sources(files, workspace, "checks/frameworks/");
    add_sources(files, workspace, "checks/libraries.tsv");
    add_sources(files, workspace, "checks/cudnn.tsv");
    add_sources(files, workspace, "smoke/");
    return files;
}

ImgFileSet *img_suite_files(const ImgWorkspace *workspace, const json_t *check, GBytes *probe,
                            GError **error)
{
    g_autoptr(ImgFileSet) files = common_files(workspace);
    img_fileset_add_program(files, IMG_CHECKS_FOLDER "/imgprobe", probe);
    img_fileset_add_scratch(files, IMG_CHECKS_FOLDER "/work");
    return add_own_files(files, workspace, check, error) ? g_steal_pointer(&files) : NULL;
}

char *img_suite_hash(const ImgWorkspace *workspace, const ImgSpec *spec, gboolean uses_gpu,
                     gboolean gpu_off, GError **error)
{
    g_autoptr(json_t) checks = img_suite_list(workspace, spec, error);
    if (!checks)
        return NULL;
    /* Whether the fleet is empty must not matter where the fleet does not. */
    for (gsize i = json_array_size(checks); !uses_gpu && i-- > 0;) {
        if (img_json_is(img_json_find(workspace->checks, "id",
                                      img_json_text(json_array_get(checks, i), "id")),
                        "needs", "fleet"))
            json_array_remove(checks, i);
    }
    img_json_each (checks, check) {
        g_autoptr(ImgFileSet) files = img_fileset_new();
        if (!add_own_files(files, workspace, check, error))
            return NULL;
        json_object_set_new(check, "files", img_recipe_file_ids(files));
    }
    g_autoptr(ImgFileSet) common = common_files(workspace);
    g_autoptr(json_t) all = json_pack(
        "[O s o O? O? b]", checks, img_probe_hash(), img_recipe_file_ids(common),
        json_object_get(spec->entry, "waive"), uses_gpu ? spec->fleet : NULL, uses_gpu && gpu_off);
    return img_digest_short(all, HASH_LENGTH);
}
