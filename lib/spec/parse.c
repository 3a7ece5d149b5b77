/* Making a spec: the img_spec_new functions of spec/spec.h, which use the rest of the folder. */
#include "spec/spec.h"

#include "core/text.h"
#include "core/version.h"
#include "spec/compat.h"
#include "spec/contents.h"
#include "spec/lineage.h"
#include "spec/name.h"
#include "spec/platforms.h"
#include "spec/providers.h"
#include "spec/toolkit.h"

static void choose_fleet(ImgSpec *spec, const GPtrArray *fleet)
{
    const ImgList *wanted = spec->entry->fleet;
    g_autoptr(ImgList) known = img_list_new();
    img_foreach (ImgMachine *, machine, fleet) {
        img_list_add(known, machine->name);
        if (!wanted || img_list_has(wanted, machine->name))
            g_ptr_array_add(spec->fleet, machine);
    }
    img_list_each (wanted, name) {
        if (!img_list_has(known, name))
            img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry",
                                 "fleet: the catalog's fleet has no machine named '%s'", name);
    }
}

/* Takes @name. */
static ImgSpec *start_spec(const ImgWorkspace *workspace, char *name)
{
    ImgSpec *spec = g_new0(ImgSpec, 1);
    spec->name = name;
    spec->versions = img_map_new();
    spec->nvcc_host = img_map_new();
    spec->labels = img_list_new();
    spec->problems = img_problems_new();
    spec->fleet = g_ptr_array_new();
    spec->platforms = g_ptr_array_new();
    spec->entry = img_entry_new(workspace->catalog, name);
    choose_fleet(spec, workspace->settings->fleet);
    return spec;
}

ImgSpec *img_spec_new_blank(const ImgWorkspace *workspace)
{
    return start_spec(workspace, NULL);
}

/* An entry's own field replaces the name's version. A default only fills a gap or narrows it. */
static void apply_field(ImgSpec *spec, const ImgWorkspace *workspace, const char *field)
{
    const char *own = img_map_get(spec->entry->own_versions, field);
    const char *version = own ? own : img_map_get(spec->entry->default_versions, field);
    const char *named = img_spec_version(spec, field);
    if (!version)
        return;
    if (!own && named && !img_version_matches(named, version))
        return;
    if (!own && !named && img_text_matches("cuda|cudnn|rocm", field))
        return;
    if (named && img_version_compare_written(named, version) != 0)
        img_spec_add_problem(spec, IMG_PROBLEM_WARNING, "misleading-name",
                             "the name says %s %s, but its entry gives %s", field, named, version);
    img_map_remove(spec->versions, field);
    g_autofree char *token = g_strconcat(field, version, NULL);
    img_name_read_tokens(spec, workspace, token, spec->versions);
}

static void apply_with(ImgSpec *spec, const ImgWorkspace *workspace)
{
    img_list_each (spec->entry->with, written) {
        g_autofree char *token = img_catalog_fold(written);
        if (img_text_is(token, "cuda")) {
            spec->own_cuda = TRUE;
            continue;
        }
        g_autoptr(ImgMap) added = img_map_new();
        img_name_read_tokens(spec, workspace, token, added);
        img_map_each (added, pair) {
            const char *named = img_spec_version(spec, pair->key);
            if (named && img_version_compare_written(named, pair->text) != 0)
                img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry",
                                     "with: '%s' contradicts %s %s", token, pair->key, named);
            else if (!named || strlen(named) < strlen(pair->text))
                img_map_set(spec->versions, pair->key, pair->text);
        }
    }
}

static void add_component(ImgSpec *spec, const ImgWorkspace *workspace,
                          const ImgComponent *component)
{
    if (!img_text_or(img_spec_version(spec, component->name), NULL))
        img_map_set(spec->versions, component->name, img_text_or(component->default_version, ""));
    img_list_each (component->needs, needed) {
        const ImgComponent *other = img_map_find(workspace->components, needed);
        if (img_spec_version(spec, needed))
            continue;
        if (!other || other->version == IMG_VERSION_REQUIRED)
            img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "needs",
                                 "%s needs %s, which the name does not have", component->name,
                                 needed);
        else
            add_component(spec, workspace, other);
    }
}

/* A value is text, so one that means to extend its variable would replace it with nonsense. */
static void check_environment(ImgSpec *spec)
{
    img_map_each (spec->entry->env, variable) {
        const char *name = variable->key;
        g_autofree char *braced = g_strconcat("${", name, NULL),
                        *plain = g_strconcat("$", name, NULL);
        g_autoptr(ImgList) words = img_list_split(variable->text, " :;,}");
        if (!img_list_has(words, plain) && !img_list_has(words, braced))
            continue;
        img_spec_add_problem(
            spec, IMG_PROBLEM_ERROR, "entry",
            "env: %s holds $%s, which would stay as that text, since values are not expanded. %s",
            name, name,
            img_text_is(name, "PATH")
                ? "To put folders in front of PATH, list them in the entry: `path: "
                  "[/workspace/bin]`"
                : "Write its whole value, or extend it under `paths:` in a component");
    }
    if (img_map_get(spec->entry->env, "PATH") && img_count(spec->entry->path) > 0)
        img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry",
                             "env: PATH replaces the whole PATH, so `path` cannot add to it");
}

static gboolean has_sudo(const ImgSpec *spec)
{
    const ImgUser *user = &spec->entry->user;
    if (spec->parent && spec->entry->inherits)
        return spec->parent->has_sudo;
    return user->asks_for_sudo || (spec->flavour == IMG_FLAVOUR_DEVEL && !user->refuses_sudo);
}

static void complete(ImgSpec *spec, const ImgWorkspace *workspace)
{
    for (const char *const *field = IMG_VERSION_FIELDS; *field; field++)
        apply_field(spec, workspace, *field);
    apply_with(spec, workspace);
    spec->has_venv = img_text_is(spec->entry->python_from, "distribution");
    img_lineage_inherit(spec);
    spec->has_sudo = has_sudo(spec);
    if (img_entry_needs_python(spec->entry) && !img_spec_version(spec, "python"))
        img_map_set(spec->versions, "python", "3");
    img_map_each (workspace->components, pair) {
        const ImgComponent *component = pair->item;
        if (component->always || img_spec_version(spec, component->name))
            add_component(spec, workspace, component);
    }

    img_toolkit_choose(spec, workspace);
    const char *cuda = img_spec_version(spec, "cuda");
    if (!cuda) {
        spec->own_cuda = FALSE;
        return;
    }
    if (img_version_length(cuda) == 1)
        img_map_setf(spec->versions, "cuda", "%s.0", cuda);
    if (img_spec_version(spec, "rocm"))
        img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "name",
                             "an image has CUDA or ROCm, not both");
    if (spec->entry->nvcc_host)
        img_name_read_tokens(spec, workspace, spec->entry->nvcc_host, spec->nvcc_host);
    img_lineage_inherit_nvcc_host(spec);
}

static void find_parent(ImgSpec *spec, const ImgWorkspace *workspace)
{
    const char *from = spec->entry->from;
    if (!from)
        return;
    const ImgCatalog *catalog = workspace->catalog;
    gboolean ends = FALSE;
    g_autoptr(ImgList) chain = img_lineage_chain(catalog, spec->name, &ends);
    g_autofree char *path = img_list_join(chain, " -> ");
    if (!ends && chain->len > IMG_LINEAGE_LIMIT + 1)
        img_lineage_refuse(spec, "the images under it are past the limit of %d", IMG_LINEAGE_LIMIT);
    else if (!ends)
        img_lineage_refuse(spec, "these images form a cycle: %s", path);
    else if (!img_catalog_has(catalog, from))
        img_lineage_refuse(
            spec,
            "'%s' is not in the catalog, whose nearest name is '%s'. Any other image goes in a "
            "`dockerfile`",
            from, img_text_or(img_list_nearest(catalog->names, from), ""));
    else
        spec->parent = img_spec_new(workspace, from);
}

static void match_parents_platform(ImgSpec *spec, const ImgWorkspace *workspace)
{
    if (!spec->parent)
        return;
    if (spec->parent->platform != spec->platform) {
        img_spec_free(spec->parent);
        spec->parent = img_spec_new_on(workspace, spec->entry->from, spec->platform);
    }
    g_autoptr(GError) cause = NULL;
    if (!img_spec_accept(spec->parent, &cause))
        img_lineage_refuse(spec, "%s is refused: %s", spec->parent->name, cause->message);
    else if (spec->parent->platform != spec->platform)
        img_lineage_refuse(spec, "%s is not made for %s", spec->parent->name, spec->platform_name);
    else if (!img_text_is(spec->parent->system->codename, spec->system->codename))
        img_lineage_refuse(spec, "%s is on %s, but this name says %s", spec->parent->name,
                           spec->parent->system->codename, spec->system->codename);
}

ImgSpec *img_spec_new(const ImgWorkspace *workspace, const char *name)
{
    return img_spec_new_on(workspace, name, NULL);
}

ImgSpec *img_spec_new_on(const ImgWorkspace *workspace, const char *name,
                         const ImgPlatform *platform)
{
    ImgSpec *spec = start_spec(workspace, img_catalog_fold(name));
    gboolean is_read = img_name_read(spec, workspace);
    if (is_read)
        find_parent(spec, workspace);
    img_platforms_choose(spec, platform);
    if (!is_read)
        return spec;
    match_parents_platform(spec, workspace);
    complete(spec, workspace);
    check_environment(spec);
    img_spec_check_contents(spec, workspace->settings);
    img_providers_check(spec, workspace);
    img_compat_check(spec, workspace);
    return spec;
}

ImgSpec *img_spec_new_foreign(const ImgWorkspace *workspace, const char *name,
                              const ImgPlatform *platform)
{
    ImgSpec *spec = img_spec_new_on(workspace, name, platform);
    spec->foreign = TRUE;
    for (guint i = spec->problems->len; i-- > 0;) {
        const ImgProblem *problem = spec->problems->pdata[i];
        if (!img_text_matches("name|entry|needs|unknown-(os|token)", problem->rule))
            g_ptr_array_remove_index(spec->problems, i);
    }
    return spec;
}

ImgSpec *img_spec_new_by_id(const ImgWorkspace *workspace, const char *id)
{
    g_autofree char *name = img_platforms_name_of(id);
    const char *at = strchr(id, '@');
    return img_spec_new_on(workspace, name, at ? img_platforms_find(at + 1) : NULL);
}
