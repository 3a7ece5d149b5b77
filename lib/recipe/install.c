#include "recipe/install.h"

#include "core/canonical.h"
#include "core/text.h"
#include "core/version.h"
#include "spec/compat.h"
#include "spec/lineage.h"
#include "spec/providers.h"

/* The number of the account that the component `user` makes. */
#define USUAL_UID "1014"

static void install_free(ImgInstall *install)
{
    g_free(install->id);
    img_map_free(install->variables);
    img_map_free(install->circumstances);
    img_map_free(install->arguments);
    img_array_free(install->lent);
    img_map_free(install->env);
    img_map_free(install->paths);
    g_free(install);
}

/* The oldest glibc of each generation of conda-forge's builds. Images within one share parts. */
static const char *glibc_floor(const ImgSpec *spec)
{
    return img_version_compare(spec->system->glibc, "2.28") < 0 ? "2.17" : "2.28";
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

static char *component_prefix(const ImgComponent *component, const char *version)
{
    if (!component->prefix)
        return g_strconcat("/opt/", component->name, NULL);
    return fill_slots(component->prefix, version, "");
}

static gboolean download_suits(const ImgDownload *download, const ImgSpec *spec,
                               const char *version)
{
    if (download->arch && !img_text_is(download->arch, spec->arch))
        return FALSE;
    if (!img_provider_version_suits(version, download->version))
        return FALSE;
    return !download->cuda ||
           img_version_matches(download->cuda, img_text_or(img_spec_version(spec, "cuda"), ""));
}

/* Only the chosen row reaches the key, so that adding others rebuilds nothing. */
static void add_download(const ImgInstall *install, const ImgSpec *spec, const char *version)
{
    const ImgDownload *newest = NULL;
    img_foreach (const ImgDownload *, download, install->component->downloads) {
        if (newest && newest->is_own && !download->is_own)
            break;
        if (download_suits(download, spec, version) &&
            (!newest || img_version_compare(download->version, newest->version) > 0))
            newest = download;
    }
    if (!newest)
        return;
    img_map_set(install->variables, "DOWNLOAD_VERSION", newest->version);
    img_map_set(install->variables, "DOWNLOAD_URL", newest->url);
    img_map_set(install->variables, "DOWNLOAD_SHA256", newest->sha256);
}

/* Takes @text. */
static void put(ImgMap **map, const char *name, char *text)
{
    if (!*map)
        *map = img_map_new();
    img_map_put(*map, name, text);
}

void img_install_add_circumstance(ImgInstall *install, const char *name, const char *value)
{
    put(&install->circumstances, name, g_strdup(value));
}

/* A script is told only what it says that it uses, so that images which differ in the rest share
 * it. */
static void add_uses(ImgInstall *install, const ImgSpec *spec)
{
    const ImgComponent *component = install->component;
    if (install->kind != IMG_INSTALL_PART || img_list_has(component->uses, "system") ||
        component->packages) {
        img_map_set(install->variables, "OS", spec->system->os);
        img_map_set(install->variables, "CODENAME", spec->system->codename);
    }
    img_list_each (component->uses, used) {
        const char *argument = img_map_get(spec->entry->args, used);
        if (argument)
            put(&install->arguments, used, g_strdup(argument));
        const char *version = img_spec_version(spec, used);
        if (!version)
            continue;
        g_autofree char *upper = g_strdelimit(g_ascii_strup(used, -1), "-", '_');
        g_autofree char *variable = g_strconcat(upper, "_VERSION", NULL);
        g_autofree char *minor = img_version_cut(version, 2);
        img_map_set(install->variables, variable, img_text_is(used, "cuda") ? minor : version);
    }
}

static void add_environment(ImgInstall *install, const char *version, const char *prefix)
{
    img_map_each (install->component->env, variable)
        put(&install->env, variable->key, fill_slots(variable->text, version, prefix));
    img_map_each (install->component->paths, variable) {
        g_autofree char *joined = img_list_join(variable->item, ":");
        put(&install->paths, variable->key, fill_slots(joined, version, prefix));
    }
}

gboolean img_install_uses_index(const ImgInstall *install)
{
    return install->component->wheel || img_list_has(install->component->uses, "index");
}

static void add_wheels(ImgInstall *install, const ImgSpec *spec)
{
    if (install->component->wheel) {
        g_autofree char *cuda = img_version_cut(img_text_or(img_spec_version(spec, "cuda"), ""), 1);
        GString *wheel = g_string_new(install->component->wheel);
        g_string_replace(wheel, "{cuda}", cuda, 0);
        img_map_put(install->variables, "WHEEL", g_string_free(wheel, FALSE));
    }
    if (img_install_uses_index(install) && spec->entry->pip_index)
        put(&install->circumstances, "PIP_INDEX_URL", g_strdup(spec->entry->pip_index));
}

static void add_pieces(ImgInstall *install, const ImgSpec *spec)
{
    g_autoptr(ImgList) packages = img_list_new(), patterns = img_list_new();
    img_foreach (const ImgCudaPiece *, piece, spec->pieces) {
        img_list_add(packages, piece->package);
        img_list_add(patterns, piece->pattern);
    }
    img_map_put(install->variables, "PIECES", img_list_join(packages, " "));
    img_map_put(install->variables, "PIECES_PATTERN", img_list_join(patterns, "|"));
    if (spec->flavour != IMG_FLAVOUR_DEVEL)
        img_install_add_circumstance(install, "ONLY_LIBRARIES", "1");
}

/* A slim image has sudo only for a user who may use it. */
static void add_packages(const ImgInstall *install, const ImgSpec *spec)
{
    const ImgList *listed = img_provider_packages(install->component, spec);
    if (!listed)
        return;
    gboolean drops_sudo = !spec->has_sudo && img_text_is(install->component->name, "base-slim");
    g_autoptr(ImgList) packages = img_list_new();
    img_list_each (listed, package)
        img_list_add(packages, drops_sudo && img_text_is(package, "sudo") ? NULL : package);
    img_map_put(install->variables, "PACKAGES", img_list_join(packages, " "));
}

/* A lock that has no upgrades stays in force. One that has them is stale once they are turned off.
 */
static void add_upgrade(ImgInstall *install, const ImgSpec *spec)
{
    if (!img_text_is(install->role, "base") || spec->parent ||
        !img_map_get(install->variables, "PACKAGES"))
        return;
    if (spec->entry->upgrade_base)
        img_install_add_circumstance(install, "UPGRADE", "yes");
    else
        img_map_set(install->variables, "UPGRADE", "no");
}

static ImgInstall *install_new(const char *role, const ImgComponent *component, const ImgSpec *spec,
                               const char *version)
{
    const char *packaged = img_provider_packaged(component, spec, version);
    g_autofree char *prefix = component_prefix(component, version);
    ImgInstall *install = img_new(
        ImgInstall, .role = role, .component = component, .on_rpm = spec->system->rpm != NULL,
        .id = g_strconcat(component->name, *version ? "-" : "", version, NULL),
        .kind = component->late ? IMG_INSTALL_LATE_STEP : IMG_INSTALL_STEP,
        .uses_base = img_list_has(component->uses, "base"), .variables = img_map_new());
    if (component->kind == IMG_COMPONENT_PART && !packaged) {
        install->kind = IMG_INSTALL_PART;
        img_map_set(install->variables, "GLIBC", glibc_floor(spec));
    }
    img_map_set(install->variables, "VERSION", version);
    img_map_set(install->variables, "PREFIX", prefix);
    img_map_set(install->variables, "ARCH", spec->arch);
    img_map_set(install->variables, "PACKAGED", packaged);
    add_packages(install, spec);
    add_upgrade(install, spec);
    if (spec->pieces && img_text_is(role, "cuda"))
        add_pieces(install, spec);
    add_wheels(install, spec);
    add_uses(install, spec);
    add_download(install, spec, version);
    add_environment(install, version, prefix);
    const char *uid = spec->entry->user.name ? spec->entry->user.uid : USUAL_UID;
    if (component->owned)
        put(&install->circumstances, "OWNER", g_strconcat(uid, ":", uid, NULL));
    return install;
}

static gboolean comes_before(const ImgInstall *a, const ImgInstall *b)
{
    if (a->kind != b->kind)
        return a->kind < b->kind;
    if (a->component->order != b->component->order)
        return a->component->order < b->component->order;
    return strcmp(a->id, b->id) < 0;
}

/* Returns the new one, borrowed. */
static ImgInstall *add(GPtrArray *installs, const ImgWorkspace *workspace, const ImgSpec *spec,
                       const char *name, const char *version, GError **error)
{
    const ImgComponent *component = img_map_find(workspace->components, name);
    if (!component)
        return img_fail_null(error, IMG_ERROR_INVALID, IMG_COMPONENTS_FOLDER "%s is missing", name);
    const char *role = component->name;
    component = img_provider_choose(workspace, spec, component, version);
    if (component->downloads_fault) {
        g_propagate_error(error, g_error_copy(component->downloads_fault));
        return NULL;
    }
    ImgInstall *install = install_new(role, component, spec, version);
    guint at = 0;
    while (at < installs->len && comes_before(installs->pdata[at], install))
        at++;
    g_ptr_array_insert(installs, (gint)at, install);
    return install;
}

static gboolean inherits_host(const ImgSpec *spec, const char *compiler)
{
    const ImgSpec *parent = spec->parent;
    const char *version = NULL;
    return img_lineage_has(spec, "cuda") && img_map_equal(spec->nvcc_host, parent->nvcc_host) &&
           img_text_is(img_compat_host_compiler(parent, &version), compiler) &&
           img_compat_excuses_compiler(spec) == img_compat_excuses_compiler(parent);
}

/* nvcc takes the gcc on PATH unless it is told otherwise. */
static gboolean add_nvcc_host(GPtrArray *installs, const ImgWorkspace *workspace,
                              const ImgSpec *spec, GError **error)
{
    const char *version = NULL, *compiler = img_compat_host_compiler(spec, &version);
    gboolean is_gcc = img_text_is(compiler, "gcc");
    gboolean separate =
        version && img_version_compare_written(
                       version, img_text_or(img_spec_version(spec, compiler), "0")) != 0;
    gboolean is_excused = img_compat_excuses_compiler(spec);
    if (!img_spec_has_nvcc(spec) || (is_gcc && !separate && !is_excused) ||
        inherits_host(spec, compiler))
        return TRUE;

    if (separate) {
        ImgInstall *extra = add(installs, workspace, spec, compiler, version, error);
        if (!extra)
            return FALSE;
        g_clear_pointer(&extra->env, img_map_free);
        g_clear_pointer(&extra->paths, img_map_free);
    }
    ImgInstall *step = add(installs, workspace, spec, "nvcc-host", "", error);
    if (!step)
        return FALSE;
    g_autofree char *prefix =
        version ? component_prefix(img_map_find(workspace->components, compiler), version)
                : g_strdup("/usr");
    char *program = g_strconcat(prefix, is_gcc ? "/bin/g++" : "/bin/clang++", NULL);
    img_map_set(step->variables, "HOST_COMPILER", program);
    img_map_set(step->variables, "NVCC_FLAG", is_excused ? "-allow-unsupported-compiler" : NULL);
    put(&step->env, "CUDAHOSTCXX", program);
    return TRUE;
}

ImgInstall *img_installs_find(const GPtrArray *installs, const char *role)
{
    img_foreach (ImgInstall *, install, installs) {
        if (img_text_is(install->role, role))
            return install;
    }
    return NULL;
}

/* Tells the components that carry out the entry's fields what those say. */
static void pass_requested(const GPtrArray *installs, const ImgSpec *spec,
                           const ImgRequested *requested)
{
    const ImgInstall *user = img_installs_find(installs, IMG_ENTRY_USER);
    const ImgInstall *apt = img_installs_find(installs, IMG_ENTRY_APT);
    const ImgInstall *python = img_installs_find(installs, "python");
    const ImgInstall *pip = img_installs_find(installs, IMG_ENTRY_PIP);
    if (user) {
        img_map_set(user->variables, "USER_NAME", spec->entry->user.name);
        img_map_set(user->variables, "USER_ID", spec->entry->user.uid);
    }
    if (apt) {
        g_autoptr(ImgList) sorted =
            img_list_sorted(img_requested_for_system(requested, spec->system), strcmp);
        img_map_put(apt->variables, "PACKAGES", img_list_join(sorted, " "));
    }
    if (python && !spec->has_venv && requested->channels->len > 0 && img_spec_version(spec, "cuda"))
        img_map_put(python->variables, "CUDA_VERSION",
                    img_version_cut(img_spec_version(spec, "cuda"), 2));
    if (python && pip)
        img_map_set(pip->variables, "PREFIX", img_map_get(python->variables, "PREFIX"));
}

static gboolean is_inherited(const ImgWorkspace *workspace, const ImgSpec *spec, const char *name)
{
    const ImgComponent *component = img_map_find(workspace->components, name);
    if (img_text_is(name, IMG_ENTRY_USER))
        return spec->entry->inherits;
    if (!img_lineage_has(spec, name) || (component->always && !spec->entry->inherits))
        return FALSE;
    /* A parent without compilers has less of such a component than this image needs. */
    return !img_map_get(component->instead, "slim") ||
           img_providers_are_slim(workspace, spec) ==
               img_providers_are_slim(workspace, spec->parent);
}

GPtrArray *img_installs_choose(const ImgWorkspace *workspace, const ImgSpec *spec,
                               const ImgPin *base, const ImgRequested *requested, GError **error)
{
    g_autoptr(ImgMap) versions = img_map_copy(spec->versions);
    if (!spec->own_cuda)
        img_map_remove(versions, "cuda");
    if (base->has_cudnn)
        img_map_remove(versions, "cudnn");
    if (spec->entry->user.name) {
        img_map_remove(versions, "user");
        img_map_set(versions, IMG_ENTRY_USER, "");
    }
    if (img_requested_for_system(requested, spec->system)->len > 0)
        img_map_set(versions, IMG_ENTRY_APT, "");
    if (img_requested_has_pip(requested))
        img_map_set(versions, IMG_ENTRY_PIP, "");

    g_autoptr(GPtrArray) installs = img_array_new(install_free);
    img_map_each (versions, wanted) {
        ImgInstall *install = add(installs, workspace, spec, wanted->key, wanted->text, error);
        if (!install)
            return NULL;
        install->is_inherited = is_inherited(workspace, spec, wanted->key);
    }
    if (!add_nvcc_host(installs, workspace, spec, error))
        return NULL;
    pass_requested(installs, spec, requested);
    return g_steal_pointer(&installs);
}

char *img_install_canonical(const ImgInstall *install)
{
    static const char *const kinds[] = {
        [IMG_INSTALL_STEP] = "step", [IMG_INSTALL_PART] = "part", [IMG_INSTALL_LATE_STEP] = "late"};
    const ImgComponent *component = install->component;
    return img_canonical("{?'arguments':%m,?'circumstances':%m,?'env':%m,'id':%s,'kind':%s,"
                         "'ldconfig':%b,?'lent':%l,'name':%s,'order':%i,?'paths':%m,'uses_base':%b,"
                         "'variables':%m}",
                         install->arguments, install->circumstances, install->env, install->id,
                         kinds[install->kind], component->ldconfig, install->lent, component->name,
                         component->order, install->paths, install->uses_base, install->variables);
}

gboolean img_install_add_files(const ImgWorkspace *workspace, const ImgInstall *install,
                               ImgFileSet *context)
{
    static const char *const not_installed[] = {"component.yaml", "check.sh",  "downloads.tsv",
                                                "README",         "README.md", NULL};
    img_fileset_add(context, "runtime/step.sh",
                    img_fileset_get(workspace->files, "images/runtime/step.sh"));
    if (install->kind == IMG_INSTALL_PART)
        img_fileset_add(context, "runtime/part.sh",
                        img_fileset_get(workspace->files, "images/runtime/part.sh"));

    g_autofree char *folder =
        g_strconcat(IMG_COMPONENTS_FOLDER, install->component->name, "/", NULL);
    g_autoptr(ImgList) paths = img_fileset_paths(workspace->files, folder);
    gboolean any = install->component->wheel != NULL;
    g_autofree char *script = g_strconcat(folder + strlen("images/"), "install.sh", NULL);
    if (any)
        img_fileset_add(context, script,
                        img_fileset_get(workspace->files, "images/runtime/wheel.sh"));
    img_list_each (paths, path) {
        if (g_strv_contains(not_installed, path + strlen(folder)))
            continue;
        img_fileset_add(context, path + strlen("images/"), img_fileset_get(workspace->files, path));
        any = TRUE;
    }
    return any;
}
