#include "plan/source.h"

#include "config/inputs.h"
#include "config/requested.h"
#include "core/release.h"
#include "core/text.h"
#include "plan/order.h"
#include "recipe/ignore.h"
#include "spec/lineage.h"
#include "spec/platforms.h"
#include "verify/probe.h"

static void add_ids(ImgMap *ids, const char *kind, const ImgFileSet *files)
{
    g_autoptr(ImgMap) own = img_fileset_ids(files);
    if (img_map_size(own) > 0)
        img_map_put(ids, kind, img_canonical("%m", own));
}

/* @recipe, which may be NULL, has read the context already. */
static gboolean add_dockerfile(ImgMap *ids, const ImgWorkspace *workspace, const ImgEntry *entry,
                               const ImgRecipe *recipe)
{
    char *text = img_workspace_load_text(workspace, entry->dockerfile, NULL);
    if (!text)
        return FALSE;
    img_map_put(ids, "dockerfile", text);
    g_autofree char *folder = img_entry_context(entry);
    g_autoptr(ImgIgnore) ignore = img_ignore_load(workspace, entry->dockerfile, folder, NULL);
    g_autoptr(ImgFileSet) context = img_fileset_new();
    if (!ignore || (!recipe && !img_workspace_add_folder(workspace, context, folder,
                                                         img_ignore_filter, ignore, NULL)))
        return FALSE;
    add_ids(ids, "context", recipe ? recipe->context : context);
    return TRUE;
}

static gboolean add_requirements(ImgMap *ids, const ImgWorkspace *workspace, const ImgEntry *entry)
{
    g_auto(ImgRequested) requested = {0};
    if (!img_requested_read(workspace, entry, &requested, NULL))
        return FALSE;
    add_ids(ids, "requirements", requested.pip.files);
    if (entry->environment)
        img_map_put(ids, "environment",
                    img_workspace_load_text(workspace, entry->environment->file, NULL));
    add_ids(ids, "sources", requested.sources);
    img_map_set(ids, "project for conda",
                requested.for_conda ? requested.for_conda->meaning : NULL);
    img_map_set(ids, "project for pip", requested.for_pip ? requested.for_pip->meaning : NULL);
    return TRUE;
}

static gboolean add_named_files(ImgMap *ids, const ImgWorkspace *workspace, const ImgEntry *entry)
{
    g_autoptr(ImgList) paths = img_list_new();
    img_map_each (entry->files, file)
        img_list_add(paths, file->text);
    img_foreach (const ImgOwnCheck *, check, entry->checks) {
        img_list_add(paths, check->script);
        img_list_add(paths, check->files);
    }
    g_autoptr(ImgFileSet) files = img_fileset_new();
    img_list_each (paths, path) {
        if (!img_workspace_add_path(workspace, files, path, path, NULL))
            return FALSE;
    }
    add_ids(ids, "files", files);
    return TRUE;
}

static gboolean may_use(const ImgWorkspace *workspace, const ImgSpec *spec, const char *name)
{
    const ImgComponent *own = img_map_find(workspace->components, name);
    if ((own && own->always) || img_spec_version(spec, name) || g_str_has_prefix(name, "entry-"))
        return TRUE;
    if (img_spec_version(spec, "cuda") && img_text_matches("gcc.*|clang|nvcc-host", name))
        return TRUE;
    img_map_each (spec->versions, wanted) {
        const ImgComponent *component = img_map_find(workspace->components, wanted->key);
        img_map_each (component ? component->instead : NULL, rule) {
            if (img_text_is(rule->text, name))
                return TRUE;
        }
    }
    return FALSE;
}

/* The workspace's own recipes, checks and tables, but for the components of other images. */
static void add_own_recipes(ImgMap *ids, const ImgWorkspace *workspace, const ImgSpec *spec)
{
    g_autoptr(ImgMap) own = img_fileset_ids(workspace->own_files);
    img_map_each (own, file) {
        g_auto(GStrv) component = img_text_capture(IMG_COMPONENTS_FOLDER "([^/]+)/.*", file->key);
        if (!component || may_use(workspace, spec, component[0]))
            img_map_set(ids, file->key, file->text);
    }
}

/* Images count by their content, wherever they are kept. */
static char *describe_pins(const ImgLockEntry *entry)
{
    g_autoptr(ImgList) images = img_list_new();
    img_map_each (entry->others, other)
        img_list_add(images, ((const ImgPin *)other->item)->manifest);
    g_autoptr(ImgList) sorted = img_list_sorted(images, strcmp);
    g_autoptr(ImgMap) hashes = img_map_new();
    img_map_each (entry->packages, step)
        img_map_set(hashes, step->key, ((const ImgPackageSet *)step->item)->hash);
    return img_canonical("[%s,%l,%m]", entry->base->manifest, sorted, hashes);
}

static void add_locked(ImgMap *ids, const ImgLock *lock, const char *name)
{
    g_autoptr(ImgList) names = img_platforms_all_ids(name);
    img_list_each (names, id) {
        const ImgLockEntry *entry = img_map_find(lock, id);
        if (entry)
            img_map_put(ids, id, describe_pins(entry));
    }
}

static gboolean is_locked(const ImgLockEntry *entry, const ImgPin *pin)
{
    g_autoptr(GPtrArray) pins = img_lock_entry_pins(entry);
    img_foreach (const ImgPin *, locked, pins) {
        if (img_text_is(locked->manifest, pin->manifest))
            return TRUE;
    }
    return FALSE;
}

/* The images that a plan takes from elsewhere than the lock. Which micromamba it takes is the
 * release's choice, unless the catalog makes it. */
static void add_resolved(ImgMap *ids, const ImgPlanInputs *inputs, const ImgPlan *plan)
{
    gboolean chooses_all = plan->spec->entry->dockerfile ||
                           img_catalog_names_base(inputs->workspace->catalog, "micromamba");
    img_foreach (const ImgTarget *, target, plan->targets) {
        g_autoptr(GPtrArray) pins = img_lock_entry_pins(target->pins);
        img_foreach (const ImgPin *, pin, pins) {
            gboolean counts = chooses_all || pin == target->pins->base;
            if (counts && !is_locked(img_map_find(inputs->lock, target->spec->id), pin))
                img_map_set(ids, pin->manifest, "resolved");
        }
    }
}

/* Canonical text, or NULL. @plan is NULL for the images under the one that is planned. */
static char *describe(const ImgPlanInputs *inputs, const ImgSpec *spec, const ImgPlan *plan)
{
    const ImgWorkspace *workspace = inputs->workspace;
    const ImgEntry *entry = spec->entry;
    g_autoptr(ImgMap) ids = img_map_new();
    const ImgTarget *only = plan && !img_plan_has_index(plan) ? plan->targets->pdata[0] : NULL;
    if (entry->dockerfile && !add_dockerfile(ids, workspace, entry, only ? only->recipe : NULL))
        return NULL;
    if (!add_requirements(ids, workspace, entry) || !add_named_files(ids, workspace, entry))
        return NULL;
    add_own_recipes(ids, workspace, spec);
    add_locked(ids, inputs->lock, spec->name);
    if (plan)
        add_resolved(ids, inputs, plan);
    g_autofree char *written = img_catalog_describe(workspace->catalog, spec->name);
    return img_canonical("[%s,%r,%m]", spec->name, written, ids);
}

char *img_source_hash_entry(const ImgWorkspace *workspace, const ImgSpec *spec)
{
    g_autofree char *described = describe(&(ImgPlanInputs){.workspace = workspace}, spec, NULL);
    return img_canonical_hash(IMG_SOURCE_LENGTH, "%r", described);
}

/* Adds the images that @name and those under it copy from, with all that those need. */
static void add_donors(ImgList *all, const ImgPlanInputs *inputs, const char *name)
{
    gboolean ends = FALSE;
    g_autoptr(ImgList) lineage = img_lineage_chain(inputs->workspace->catalog, name, &ends);
    g_autoptr(ImgList) others = img_order_implied(inputs->workspace, lineage);
    g_autoptr(ImgList) sorted = img_list_sorted(others, strcmp);
    img_list_each (sorted, other) {
        g_autoptr(ImgSpec) spec = img_spec_new(inputs->workspace, other);
        g_ptr_array_add(all, describe(inputs, spec, NULL));
    }
}

/* It goes by the entries, since a spec whose name this release cannot read has no parent. */
static char *describe_lineage(const ImgPlanInputs *inputs, const ImgPlan *plan)
{
    g_autoptr(ImgList) all = img_list_new();
    g_ptr_array_add(all, describe(inputs, plan->spec, plan));
    g_autofree char *under = g_strdup(plan->spec->entry->from);
    while (under && all->len <= IMG_LINEAGE_LIMIT) {
        g_autoptr(ImgSpec) spec = img_spec_new(inputs->workspace, under);
        g_ptr_array_add(all, describe(inputs, spec, NULL));
        img_text_assign(&under, spec->entry->from);
    }
    add_donors(all, inputs, plan->spec->name);
    return g_ptr_array_find(all, NULL, NULL) ? NULL : img_canonical("%l", all);
}

/* @platform is NULL for the whole image. */
static void set_hashes(ImgRun *run, const char *described, const char *testers,
                       const char *platform)
{
    g_autofree char *plain =
        img_canonical_hash(IMG_SOURCE_LENGTH, "[1,%r,%s]", described, platform);
    g_autofree char *on_gpu = img_canonical_hash(IMG_SOURCE_LENGTH, "[%s,%r]", plain, testers);
    g_strlcpy(run->source, plain, sizeof run->source);
    g_strlcpy(run->gpu_source, on_gpu, sizeof run->gpu_source);
}

void img_source_set(const ImgHosts *hosts, const ImgPlanInputs *inputs, ImgPlan *plan)
{
    g_autofree char *described = describe_lineage(inputs, plan);
    if (!described)
        return;
    g_autoptr(ImgList) fleet = img_list_new();
    img_foreach (const ImgMachine *, machine, inputs->workspace->settings->fleet)
        img_list_add(fleet, machine->as_written);
    g_autofree char *testers = img_canonical("[%l,%b]", fleet, hosts->gpu_policy == IMG_GPU_OFF);
    g_autofree char *release =
        img_canonical_hash(IMG_RELEASE_HASH_LENGTH, "[%s,%s,%s]", IMG_RELEASE_COMMIT,
                           img_probe_hash(), inputs->workspace->installed_hash);
    set_hashes(&plan->run, described, testers, NULL);
    g_strlcpy(plan->run.release, release, sizeof plan->run.release);
    img_foreach (ImgTarget *, target, plan->targets) {
        const char *platform = target->run.in_index ? target->spec->platform_name : NULL;
        set_hashes(&target->run, described, testers, platform);
        g_strlcpy(target->run.release, release, sizeof target->run.release);
    }
}
