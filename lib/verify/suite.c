#include "verify/suite.h"

#include "config/requested.h"
#include "config/userfiles.h"
#include "core/text.h"
#include "spec/contents.h"
#include "spec/providers.h"

/* With no name to go by, the CUDA checks run, and each skips itself where it finds nothing. Any
 * image may turn out to hold GPU code. */
static gboolean applies(const ImgSpec *spec, const char *needs)
{
    gboolean cuda = !spec->name || img_spec_version(spec, "cuda"),
             rocm = img_spec_version(spec, "rocm") != NULL;
    if (img_text_is(needs, "never"))
        return FALSE;
    if (img_text_is(needs, "name"))
        return spec->name != NULL;
    if (img_text_is(needs, "cuda") || img_text_is(needs, "nvcc") || img_text_is(needs, "gpu-nvcc"))
        return cuda;
    if (img_text_is(needs, "gpu"))
        return !rocm;
    if (img_text_is(needs, "programs"))
        return cuda || rocm || spec->foreign || spec->entry->dockerfile ||
               spec->entry->entrypoint || spec->entry->cmd || img_map_size(spec->entry->copy) > 0 ||
               img_spec_version(spec, "python");
    if (img_text_is(needs, "cupti"))
        return cuda && spec->entry->cupti;
    if (img_text_is(needs, "fleet"))
        return !rocm && spec->fleet->len > 0;
    return !img_text_is(needs, "rocm-gpu") || rocm;
}

gboolean img_suite_is_derived(const char *id)
{
    return img_text_is(id, IMG_FLEET_CHECK) || img_text_is(id, IMG_REGRESSIONS_CHECK);
}

static void check_free(ImgCheck *check)
{
    g_free(check->script);
    g_free(check->made_want);
    g_free(check);
}

static void add_check(GPtrArray *checks, ImgCheck check)
{
    g_ptr_array_add(checks, g_memdup2(&check, sizeof check));
}

const ImgCheck *img_suite_find(const GPtrArray *checks, const char *id)
{
    img_foreach (const ImgCheck *, check, checks) {
        if (img_text_is(check->id, id))
            return check;
    }
    return NULL;
}

/* The path under images/ of the file whose path has these three parts; NULL if it is not there. */
static char *find_script(const ImgWorkspace *workspace, const char *folder, const char *name,
                         const char *ending)
{
    g_autofree char *path = g_strconcat(folder, name, ending, NULL);
    return img_fileset_get(workspace->files, path) ? g_strdup(path + strlen("images/")) : NULL;
}

enum { PACKAGES_LIMIT_S = 300 };

static void add_row(GPtrArray *checks, const ImgWorkspace *workspace, const ImgCheckRow *row)
{
    add_check(checks, (ImgCheck){.id = row->id,
                                 .seconds = row->seconds,
                                 .script = find_script(workspace, "images/checks/", row->id, ".sh"),
                                 .kind = g_str_has_suffix(row->needs, "nvcc") ? "ours,started,nvcc"
                                                                              : "ours,started",
                                 .gpu = strstr(row->needs, "gpu") != NULL,
                                 .after = row->after});
}

static void add_components(GPtrArray *checks, const ImgWorkspace *workspace, const ImgSpec *spec)
{
    g_autoptr(GPtrArray) sorted = img_map_sorted(spec->versions);
    img_foreach (const ImgPair *, wanted, sorted) {
        const ImgComponent *component = img_map_find(workspace->components, wanted->key);
        /* No name promises what an internal component installs, so images made otherwise may lack
         * it. */
        if (component->internal && (spec->foreign || spec->entry->dockerfile))
            continue;
        const ImgUser *user = &spec->entry->user;
        char *account = user->name && img_text_is(component->name, "user")
                            ? g_strconcat(user->name, ":", user->uid, NULL)
                            : NULL;
        const ImgComponent *provider =
            img_provider_choose(workspace, spec, component, wanted->text);
        char *script = find_script(workspace, IMG_COMPONENTS_FOLDER,
                                   account ? IMG_ENTRY_USER : provider->name, "/check.sh");
        if (!script && !account)
            script = find_script(workspace, IMG_COMPONENTS_FOLDER, component->name, "/check.sh");
        if (script)
            add_check(checks,
                      (ImgCheck){component->name, component->check_timeout, script, "component",
                                 .want = account ? account : wanted->text, .made_want = account});
        else
            g_free(account);
    }
}

static gboolean add_own(GPtrArray *checks, const ImgOwnCheck *own, GError **error)
{
    if (img_suite_find(checks, own->id) || img_suite_is_derived(own->id))
        return img_fail(error, IMG_ERROR_INVALID, "checks: there is a check named '%s' already",
                        own->id);
    if (!own->run == !own->script)
        return img_fail(error, IMG_ERROR_INVALID, "checks: '%s' needs either `run` or `script`",
                        own->id);
    add_check(checks, (ImgCheck){own->id, own->timeout, g_strdup("checks/custom.sh"),
                                 own->gpu ? "users,started" : "users", own->gpu, .own = own});
    return TRUE;
}

static gboolean check_waivers(const ImgWorkspace *workspace, const ImgSpec *spec,
                              const GPtrArray *checks, GError **error)
{
    if (!spec->entry->waive)
        return TRUE;
    g_autoptr(ImgList) known = img_map_keys(workspace->components);
    img_list_add(known, IMG_FLEET_CHECK);
    img_list_add(known, IMG_REGRESSIONS_CHECK);
    img_list_add(known, "packages");
    img_foreach (const ImgCheckRow *, row, workspace->tables->checks)
        img_list_add(known, row->id);
    img_foreach (const ImgCheck *, check, checks)
        img_list_add(known, check->id);
    img_map_each (spec->entry->waive, waiver) {
        if (!img_list_has(known, waiver->key))
            return img_fail(error, IMG_ERROR_INVALID,
                            "waive: there is no check named '%s'; the nearest is '%s'", waiver->key,
                            img_list_nearest(known, waiver->key));
    }
    return TRUE;
}

GPtrArray *img_suite_list(const ImgWorkspace *workspace, const ImgSpec *spec, GError **error)
{
    g_autoptr(GPtrArray) checks = img_array_new(check_free);
    add_components(checks, workspace, spec);
    const ImgEntry *entry = spec->entry;
    if (spec->system && !entry->dockerfile &&
        (img_count(spec->system->rpm ? entry->dnf : entry->apt) > 0 ||
         img_entry_needs_python(entry)))
        add_check(checks, (ImgCheck){"packages", PACKAGES_LIMIT_S, g_strdup("checks/packages.sh"),
                                     "component", .packages_of = spec});
    img_foreach (const ImgCheckRow *, row, workspace->tables->checks) {
        if (applies(spec, row->needs))
            add_row(checks, workspace, row);
    }
    img_foreach (const ImgOwnCheck *, own, spec->entry->checks) {
        if (!add_own(checks, own, error))
            return NULL;
    }
    if (!check_waivers(workspace, spec, checks, error))
        return NULL;
    return g_steal_pointer(&checks);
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
    if (!written)
        return TRUE;
    g_autofree char *origin = img_workspace_path(workspace, written, error);
    if (!origin)
        return FALSE;
    if (!g_file_test(origin, G_FILE_TEST_IS_DIR))
        return img_fileset_add_sources(files, path, origin, error);

    g_autoptr(ImgFileSet) project = img_fileset_new();
    if (!img_workspace_add_folder(workspace, project, written, NULL, NULL, error))
        return FALSE;
    img_fileset_add_under(files, path, project);
    return TRUE;
}

static gboolean add_users_files(ImgFileSet *files, const ImgWorkspace *workspace,
                                const ImgOwnCheck *own, GError **error)
{
    g_autofree char *script = g_strconcat(IMG_CHECKS_FOLDER "/custom/", own->id, "/script", NULL),
                    *folder = g_strconcat(IMG_CHECKS_FOLDER "/custom/", own->id, "/files", NULL);
    if (own->run)
        img_fileset_add_text(files, script, own->run);
    if (!add_users_path(files, script, workspace, own->script, error))
        return FALSE;
    return add_users_path(files, folder, workspace, own->files, error);
}

static gboolean add_requests(ImgFileSet *files, const ImgWorkspace *workspace, const ImgSpec *spec,
                             GError **error)
{
    g_auto(ImgRequested) requested = {0};
    if (!img_requested_read(workspace, spec->entry, &requested, error))
        return FALSE;
    g_autofree char *system = img_list_to_lines(img_requested_for_system(&requested, spec->system)),
                    *conda = img_list_to_lines(requested.conda);
    g_autofree char *pip = img_list_to_lines(requested.pip.requests);
    img_fileset_add_text(files,
                         spec->system->rpm ? IMG_CHECKS_FOLDER "/packages/dnf.txt"
                                           : IMG_CHECKS_FOLDER "/packages/apt.txt",
                         system);
    img_fileset_add_text(files, IMG_CHECKS_FOLDER "/packages/conda.txt", conda);
    img_fileset_add_text(files, IMG_CHECKS_FOLDER "/packages/pip.txt", pip);
    return TRUE;
}

gboolean img_suite_add_own_files(ImgFileSet *files, const ImgWorkspace *workspace,
                                 const ImgCheck *check, GError **error)
{
    if (check->script)
        add_sources(files, workspace, check->script);
    if (check->packages_of)
        return add_requests(files, workspace, check->packages_of, error);
    if (check->own && !add_users_files(files, workspace, check->own, error)) {
        g_prefix_error(error, "the check '%s': ", check->id);
        return FALSE;
    }
    return TRUE;
}

ImgFileSet *img_suite_common_files(const ImgWorkspace *workspace)
{
    ImgFileSet *files = img_fileset_new();
    add_sources(files, workspace, "checks/run.sh");
    add_sources(files, workspace, "checks/lib/");
    add_sources(files, workspace, "checks/frameworks/");
    add_sources(files, workspace, "checks/libraries.tsv");
    add_sources(files, workspace, "checks/cudnn.tsv");
    add_sources(files, workspace, "checks/programs.tsv");
    add_sources(files, workspace, "smoke/");
    return files;
}

ImgFileSet *img_suite_files(const ImgWorkspace *workspace, const ImgCheck *check, GBytes *probe,
                            GError **error)
{
    g_autoptr(ImgFileSet) files = img_suite_common_files(workspace);
    img_fileset_add_program(files, IMG_CHECKS_FOLDER "/imgprobe", probe);
    img_fileset_add_scratch(files, IMG_CHECKS_FOLDER "/work");
    if (!img_suite_add_own_files(files, workspace, check, error))
        return NULL;
    return g_steal_pointer(&files);
}
