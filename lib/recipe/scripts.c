#include "recipe/scripts.h"

#include "recipe/projects.h"

#include "core/text.h"

#define TOOLS "images/runtime/packages/"

enum { WANTS_LENGTH = 12 };

static gboolean is(const ImgInstall *install, const char *name)
{
    return img_text_is(install->role, name);
}

static gboolean takes_conda(const ImgScripts *scripts, const ImgInstall *install)
{
    return is(install, "python") && !scripts->composer->spec->has_venv &&
           scripts->requested->channels->len > 0;
}

static gboolean takes_requested(const ImgScripts *scripts, const ImgInstall *install)
{
    return is(install, IMG_ENTRY_APT) || is(install, IMG_ENTRY_PIP) ||
           takes_conda(scripts, install);
}

static gboolean installs_packages(const ImgScripts *scripts, const ImgInstall *install)
{
    return takes_requested(scripts, install) || install->component->calls_installer ||
           img_map_get(install->variables, "PACKAGES") ||
           img_map_get(install->variables, "NEEDS_FIND");
}

static gboolean is_locked(const ImgScripts *scripts, const ImgInstall *install)
{
    return scripts->composer->sources->pins_packages && installs_packages(scripts, install);
}

/* Whether one of the component's own @files has a match of @pattern. */
static gboolean mentions(const ImgFileSet *files, const char *pattern)
{
    g_autoptr(ImgList) paths = img_fileset_paths(files, "components/");
    img_list_each (paths, path) {
        if (img_text_has(pattern, img_fileset_get(files, path)->text))
            return TRUE;
    }
    return FALSE;
}

/* Our own parts do without find, and are solved for the oldest glibc of a generation, so that
 * systems share them. What the user asks of conda is solved for the image's. */
static void complete(const ImgScripts *scripts, ImgInstall *install, const ImgFileSet *files)
{
    if (!scripts->composer->spec->has_sudo && mentions(files, "\\badd_user\\b"))
        img_install_add_circumstance(install, "SUDO", "no");
    if (install->kind != IMG_INSTALL_PART)
        return;
    gboolean is_users = install->component->has_own_script;
    if (is_users && install->on_rpm && mentions(files, "\\b(find|xargs)\\b")) {
        img_map_set(install->variables, "NEEDS_FIND", "1");
        install->uses_base = TRUE;
    }
    if (takes_conda(scripts, install) ||
        (is_users && mentions(files, "\\bconda_(install|pick)\\b")))
        img_install_add_circumstance(install, "SYSTEM_GLIBC",
                                     scripts->composer->spec->system->glibc);
}

/* The channels or the indexes of @install, as they are written. */
static ImgList *list_servers(const ImgScripts *scripts, const ImgInstall *install)
{
    if (!is(install, IMG_ENTRY_PIP))
        return img_list_copy(takes_conda(scripts, install) ? scripts->requested->channels : NULL);
    ImgList *servers = img_list_copy(scripts->requested->pip.sources);
    img_list_each (install->lent, variable)
        img_list_add(servers, g_str_has_prefix(variable, "PIP_") ? variable : NULL);
    return servers;
}

/* The same without their hosts, so that a lock serves with any mirror. */
static ImgList *list_sources(const ImgScripts *scripts, const ImgInstall *install)
{
    g_autoptr(ImgList) servers = list_servers(scripts, install);
    ImgList *paths = img_list_new();
    img_list_each (servers, server) {
        g_auto(GStrv) parts =
            img_text_capture("(?:--trusted-host.*|(.*?)(?:\\w+://[^/']*/?(.*?))?)/?'?", server);
        if (*parts[0] || *parts[1])
            img_list_addf(paths, "%s%s", parts[0], parts[1]);
    }
    return paths;
}

/* What of the entry goes into @install. */
static char *describe_requested(const ImgScripts *scripts, const ImgInstall *install)
{
    if (is(install, IMG_ENTRY_APT))
        return g_strdup(img_map_get(scripts->composer->recipe->inputs, IMG_APT_FILES_INPUT));
    if (!takes_requested(scripts, install))
        return NULL;
    g_autoptr(ImgList) paths = list_sources(scripts, install);
    const ImgRequested *requested = scripts->requested;
    gboolean is_pip = is(install, IMG_ENTRY_PIP);
    g_autoptr(ImgList) meaning =
        is_pip ? img_list_copy(requested->pip.meaning) : img_list_sorted(requested->conda, strcmp);
    if (is_pip)
        img_projects_describe(requested, meaning);
    else if (requested->for_conda)
        img_list_add(meaning, requested->for_conda->meaning);
    return img_canonical("[%l,%l]", meaning, paths);
}

/* Our own scripts are left out, so that a release which edits one leaves every lock in force. */
static char *describe(const ImgScripts *scripts, const ImgInstall *install, const ImgFileSet *files)
{
    g_autoptr(ImgMap) ids = img_fileset_ids(files), own = img_map_new();
    img_map_each (install->component->is_own ? ids : NULL, file) {
        if (g_str_has_prefix(file->key, "components/"))
            img_map_set(own, file->key, file->text);
    }
    g_autofree char *requested = describe_requested(scripts, install);
    g_autoptr(ImgMap) told = img_map_copy(install->arguments);
    img_map_update(told, install->variables);
    return img_canonical("[%s,%m,%m,%s]", install->id, told, own, requested);
}

/* A part, and pip, come to the same on any base. What apt chooses depends on all before it. */
static void ask(const ImgScripts *scripts, const ImgInstall *install, const char *described,
                ImgPackageStep *step)
{
    const ImgComposer *composer = scripts->composer;
    const char *base = img_pin_identity(composer->sources->base);
    if (is(install, IMG_ENTRY_PIP)) {
        const ImgPackageStep *python = composer->recipe->python;
        step->wants =
            img_canonical_hash(WANTS_LENGTH, "[%s,%s,?%s]", described,
                               python ? python->wants : NULL, composer->spec->parent ? base : NULL);
        img_list_add(step->after, python ? python->id : NULL);
    } else if (install->kind == IMG_INSTALL_PART) {
        step->wants = img_canonical_hash(WANTS_LENGTH, "[%s,%s]", described,
                                         install->uses_base ? base : NULL);
    } else {
        step->wants =
            img_canonical_hash(WANTS_LENGTH, "[%s,%s,%l]", described, base, scripts->asked);
        img_foreach (const ImgPackageStep *, earlier, composer->recipe->package_steps)
            img_list_add(step->after, earlier->id);
    }
    g_autoptr(ImgList) servers = list_servers(scripts, install);
    step->servers = img_canonical_hash(WANTS_LENGTH, "[%l,%s]", servers,
                                       img_map_get(install->circumstances, "SYSTEM_GLIBC"));
    g_autoptr(ImgList) sources = list_sources(scripts, install);
    step->sources = sources->len > 0 ? img_canonical_hash(WANTS_LENGTH, "%l", sources) : NULL;
    step->wants_on_base = img_canonical_hash(WANTS_LENGTH, "[%s,%s]", step->wants, base);
    const ImgPackageSet *set = img_map_find(composer->sources->packages, step->id);
    if (img_package_step_accepts(step, set))
        step->set = img_package_set_ref(set);
}

static void add_lines(ImgFileSet *files, const char *path, const ImgList *lines)
{
    g_autofree char *text = img_list_to_lines(lines);
    img_fileset_add_text(files, path, text);
}

/* Whether @install runs the file @name of TOOLS. @files are its component's. Any other would tie
 * its key to an installer that it has nothing to do with. */
static gboolean runs_tool(const ImgScripts *scripts, const ImgInstall *install,
                          const ImgFileSet *files, const char *name)
{
    if (img_text_is(name, install->on_rpm ? "apt.sh" : "dnf.sh"))
        return FALSE;
    if (img_text_is(name, install->on_rpm ? "dnf.sh" : "apt.sh"))
        return img_map_get(install->variables, "PACKAGES") ||
               img_map_get(install->variables, "NEEDS_FIND") ||
               mentions(files, "\\b(apt(_\\w+)?|dnf(_\\w+)?|yum|fetch)\\b");
    gboolean has_conda_lock = scripts->requested->for_conda && takes_conda(scripts, install);
    gboolean has_pip_project =
        is(install, IMG_ENTRY_PIP) && img_projects_reach_pip(scripts->requested);
    if (img_text_matches("project_(shared|pixi)\\.sh", name))
        return has_conda_lock || has_pip_project;
    if (img_text_is(name, "project_conda.sh"))
        return has_conda_lock;
    if (g_str_has_prefix(name, "project_"))
        return has_pip_project;
    if (has_pip_project && img_text_is(name, "conda_json.awk"))
        return TRUE;
    if (g_str_has_prefix(name, "conda"))
        return mentions(files, "\\bconda_\\w+");
    if (img_text_is(name, "gpu-builds.txt"))
        return takes_conda(scripts, install);
    if (g_str_has_prefix(name, "wheels"))
        return is(install, IMG_ENTRY_PIP);
    if (g_str_has_prefix(name, "pip"))
        return mentions(files, "\\b(pip_\\w+|pip[0-9.]*\"?( +-\\S+)* +install)");
    return TRUE;
}

/* A lock answers a script's own `pip install` through a function for each pip and Python that it
 * names. One for any other name would make `command -v` find a program that is not there. */
static void add_pip_programs(const ImgInstall *install, const ImgFileSet *files, ImgFileSet *given)
{
    g_autofree char *path =
        g_strconcat("components/", install->component->name, "/install.sh", NULL);
    const ImgFile *script = img_fileset_get(files, path);
    if (!script || !img_text_has("pip[0-9.]*\"?( +-\\S+)* +install", script->text))
        return;
    g_autofree char *own = g_strconcat(img_map_get(install->variables, "PREFIX"), "/bin/", NULL);
    g_autoptr(ImgList) folders = img_list_of("", own, "/opt/conda/bin/"), lines = img_list_new();
    g_auto(GStrv) pieces = g_regex_split_simple("\\b((?:pip|python)(?:3(?:\\.[0-9]+)?)?)\\b",
                                                script->text, G_REGEX_RAW, 0);
    /* Every second piece is a name. */
    for (guint i = 1; i < g_strv_length(pieces); i += 2) {
        img_list_each (folders, folder) {
            g_autofree char *line = g_strdup_printf("%s%s() { through_pip %s%s \"$@\"; }", folder,
                                                    pieces[i], folder, pieces[i]);
            img_list_add_once(lines, line);
        }
    }
    add_lines(given, "pip_programs.sh", lines);
}

static void add_given(const ImgScripts *scripts, const ImgInstall *install,
                      const ImgPackageStep *step, const char *folder, ImgFileSet *files)
{
    const ImgRequested *requested = scripts->requested;
    g_autoptr(ImgFileSet) given = img_fileset_new();
    const ImgFileSet *sources = scripts->composer->workspace->files;
    g_autoptr(ImgList) tools = img_fileset_paths(sources, TOOLS);
    img_list_each (tools, path) {
        if (runs_tool(scripts, install, files, path + strlen(TOOLS)))
            img_fileset_add(given, path + strlen(TOOLS), img_fileset_get(sources, path));
    }
    add_pip_programs(install, files, given);
    if (takes_conda(scripts, install)) {
        add_lines(given, "conda.txt", requested->conda);
        add_lines(given, "channels.txt", requested->channels);
    }
    if (takes_conda(scripts, install) && requested->for_conda)
        img_projects_give(requested, requested->for_conda, step, given);
    if (is(install, IMG_ENTRY_PIP) && img_projects_reach_pip(requested)) {
        add_lines(given, "channels.txt", requested->channels);
        img_projects_give(requested, img_requested_pip_project(requested), step, given);
    }
    if (is(install, IMG_ENTRY_PIP)) {
        img_fileset_add_under(given, "workspace", requested->pip.files);
        add_lines(given, "workspace/.imgctl-plain.txt", requested->pip.plain);
        add_lines(given, "workspace/.imgctl-hashed.txt", requested->pip.hashed);
        add_lines(given, "workspace/.imgctl-sources.txt", requested->pip.sources);
        add_lines(given, "lines.txt", requested->pip.meaning);
        add_lines(given, "logins.txt", requested->pip.logins);
        g_autoptr(ImgList) all = img_list_of("*");
        add_lines(given, "from-conda.txt", requested->for_conda ? all : requested->conda);
    }
    img_fileset_add_under(files, folder, given);
}

static ImgPackageStep *add_step(ImgScripts *scripts, const ImgInstall *install,
                                const char *described)
{
    ImgPackageStep *step =
        img_new(ImgPackageStep, g_strdup(install->id),
                .after_parts = install->kind == IMG_INSTALL_LATE_STEP, .after = img_list_new());
    if (img_map_get(install->circumstances, "UPGRADE"))
        step->upgrade = install->on_rpm ? "dnf" IMG_CALL_UPGRADE : "apt" IMG_CALL_UPGRADE;
    if (is_locked(scripts, install))
        ask(scripts, install, described, step);
    if (is(install, "python"))
        scripts->composer->recipe->python = step;
    if (is(install, IMG_ENTRY_PIP))
        scripts->composer->recipe->pip = step;
    g_ptr_array_add(scripts->composer->recipe->package_steps, step);
    return step;
}

static void add_pairs(ImgList *words, const ImgMap *pairs)
{
    g_autoptr(GPtrArray) sorted = img_map_sorted(pairs);
    img_foreach (const ImgPair *, pair, sorted)
        img_list_addf(words, "%s=%s", pair->key, pair->text);
}

/* The call of step.sh or part.sh, with no shell in between. */
static ImgList *make_command(const ImgScripts *scripts, const ImgInstall *install,
                             const ImgMap *settings)
{
    gboolean is_users = install->component->has_own_script;
    gboolean is_activated = is_users && install->kind == IMG_INSTALL_LATE_STEP;
    ImgList *words = img_list_copy(is_activated ? scripts->activation : NULL);
    img_list_add(words, "bash");
    img_list_add(words, is_users ? NULL : "-p");
    img_list_addf(words, "/opt/imgctl/%s.sh", install->kind == IMG_INSTALL_PART ? "part" : "step");
    img_list_add(words, install->component->name);
    add_pairs(words, settings);
    if (install->arguments || install->lent)
        img_list_add(words, "--");
    add_pairs(words, install->arguments);
    img_list_extend(words, install->lent);
    return words;
}

ImgPackageStep *img_scripts_add(ImgScripts *scripts, ImgInstall *install, ImgFileSet *files,
                                ImgSteps *steps)
{
    const ImgComposer *composer = scripts->composer;
    const ImgEntry *entry = composer->spec->entry;
    const ImgComponent *component = install->component;
    if (img_install_add_files(composer->workspace, install, files))
        img_steps_addf(steps, IMG_STEP_COPY, "components/%s /opt/imgctl/components/%s",
                       component->name, component->name)
            ->stands_alone = is(install, IMG_ENTRY_PIP);
    complete(scripts, install, files);

    g_autoptr(ImgMap) settings = img_map_copy(install->circumstances);
    img_map_update(settings, install->variables);
    g_autoptr(ImgList) flags = img_list_new();
    g_autofree char *described =
        composer->sources->pins_packages ? describe(scripts, install, files) : NULL;
    ImgPackageStep *step = NULL;
    if (installs_packages(scripts, install) || install->kind == IMG_INSTALL_PART) {
        step = add_step(scripts, install, described);
        g_autofree char *folder = g_strconcat(IMG_PACKAGES_FOLDER, step->id, NULL);
        add_given(scripts, install, step, folder, files);
        img_list_addf(flags, "--mount=type=bind,source=%s,target=" IMG_PACKAGES_MOUNT, folder);
        img_map_set(settings, "LOCKED", step->set ? step->set->hash : NULL);
    }
    if (step || component->is_own)
        img_list_add(scripts->asked, described);
    if (is(install, IMG_ENTRY_PIP) && scripts->activation)
        img_map_set(settings, "KEPT", img_at(scripts->activation, scripts->activation->len - 1));

    /* Our components need secrets only for an entry's index, and so stay shared with images that
     * have none. Locked files may all come from the mirror. */
    ImgSecretsNeed secrets = IMG_SECRETS_UNUSED;
    if (component->is_own || takes_requested(scripts, install) ||
        (img_install_uses_index(install) && entry->pip_index)) {
        gboolean may_lack =
            !component->is_own && step && step->set && composer->workspace->settings->mirror;
        secrets = may_lack ? IMG_SECRETS_OPTIONAL : IMG_SECRETS_REQUIRED;
        img_map_set(settings, "NETRC",
                    img_map_find(entry->secrets, IMG_NETRC) ? "/run/secrets/" IMG_NETRC : NULL);
    }
    g_autoptr(ImgList) words = make_command(scripts, install, settings);
    ImgStep *run = img_composer_add_run(composer, steps, flags, secrets, words);
    run->packages = step;
    if (step) {
        step->run = run;
        step->end = steps->len;
    }
    return step;
}

void img_package_step_free(ImgPackageStep *step)
{
    g_free(step->id);
    g_free(step->wants);
    g_free(step->wants_on_base);
    g_free(step->servers);
    g_free(step->sources);
    img_array_free(step->after);
    img_package_set_unref(step->set);
    g_free(step);
}

const char *img_package_step_wants(const ImgPackageStep *step, const ImgPackageSet *set)
{
    return set->on_base ? step->wants_on_base : step->wants;
}

gboolean img_package_step_accepts(const ImgPackageStep *step, const ImgPackageSet *set)
{
    return set && img_text_is(set->wants, img_package_step_wants(step, set));
}
