#include "plan/pins.h"

#include "config/references.h"
#include "core/text.h"
#include "plan/parent.h"
#include "recipe/compile.h"
#include "spec/twin.h"

static const ImgPin *find_other(const ImgPlanner *planner, const char *reference, GError **error)
{
    const ImgPin *pin = planner->locked ? img_map_find(planner->locked->others, reference) : NULL;
    if (!pin)
        pin = img_resolver_pin(planner->hosts->resolver, planner->task, reference,
                               planner->target->spec->platform, error);
    if (!pin)
        g_prefix_error(error, "cannot find %s: ", reference);
    return pin;
}

static const ImgPin *pin_other(const char *reference, gboolean optional, void *data, GError **error)
{
    const ImgPlanner *planner = data;
    const ImgTarget *target = planner->target;
    /* What the lock went without stays out, so that every machine comes to one key. */
    if (optional && target->locked && planner->depth != IMG_PLAN_UNSOLVED &&
        !img_map_find(planner->locked->others, reference))
        return NULL;
    g_autoptr(GError) cause = NULL;
    const ImgPin *pin = find_other(planner, reference, &cause);
    if (!pin)
        return img_pass_on_null(error, cause);
    img_map_put(target->pins->others, reference, img_pin_ref(pin));
    return pin;
}

/* Where upstream has nothing left, a base that was mirrored for the same question still serves. */
static const ImgPin *resolve_base(const ImgPlanner *planner, const char *wants, GError **error)
{
    const ImgPlanInputs *inputs = planner->inputs;
    const ImgPin *base =
        img_resolver_base(planner->hosts->resolver, planner->task, planner->target->spec, error);
    if (!img_error_is(*error, IMG_ERROR_NOT_FOUND) || !inputs->workspace->settings->mirror)
        return base;
    img_map_each (inputs->lock, pair) {
        const ImgLockEntry *entry = pair->item;
        if (img_text_is(entry->wants, wants) && entry->base->mirrored) {
            g_clear_error(error);
            return entry->base;
        }
    }
    return NULL;
}

static gboolean take_locked(const ImgPlanner *planner, const char *wants)
{
    ImgTarget *target = planner->target;
    target->locked = planner->locked && img_text_is(planner->locked->wants, wants);
    if (target->locked)
        target->pins = img_lock_entry_new(wants, planner->locked->base);
    return target->locked;
}

static gboolean choose_parent(const ImgPlanner *planner, GError **error)
{
    ImgTarget *target = planner->target;
    const ImgSpec *spec = planner->target->spec;
    target->parent_pin = img_parent_pin(target->parent, IMG_AS_PARENT, planner->task, error);
    if (!target->parent_pin)
        return FALSE;
    g_autofree char *wants = g_strjoin(" ", "from", spec->parent->name, spec->platform_name, NULL);
    target->locked = planner->locked && img_text_is(planner->locked->wants, wants);
    target->pins = img_lock_entry_new(wants, target->parent->target->pins->base);
    return TRUE;
}

/* An own Dockerfile that starts from a donor has the base of that, as a child has its parent's. */
static gboolean take_donors_base(const ImgPlanner *planner, const char *reference)
{
    ImgTarget *target = planner->target;
    g_autofree char *name =
        img_reference_to_donor(planner->inputs->workspace->catalog, reference, target->spec->name);
    const ImgParent *donor = img_map_find(target->donors, name);
    if (!donor)
        return FALSE;
    g_autofree char *wants = g_strjoin(" ", "FROM", name, target->spec->platform_name, NULL);
    target->own_base = TRUE;
    target->locked = planner->locked && img_text_is(planner->locked->wants, wants);
    target->pins = img_lock_entry_new(wants, donor->target->pins->base);
    return TRUE;
}

static gboolean choose_base(const ImgPlanner *planner, GError **error)
{
    ImgTarget *target = planner->target;
    if (target->spec->parent)
        return choose_parent(planner, error);
    const ImgWorkspace *workspace = planner->inputs->workspace;
    g_autofree char *wants = img_resolver_question(workspace, target->spec);
    if (take_locked(planner, wants))
        return TRUE;
    gboolean prefers_ours = FALSE;
    g_autofree char *other = img_recipe_other_base(workspace, target->spec, &prefers_ours);
    if (other && !prefers_ours && take_donors_base(planner, other))
        return TRUE;
    g_autofree char *wants_other =
        other ? g_strjoin(" ", "FROM", other, target->spec->platform_name, NULL) : NULL;
    target->own_base = take_locked(planner, wants_other);
    if (target->own_base)
        return TRUE;

    const ImgPin *base = NULL;
    g_autoptr(GError) cause = NULL;
    if (!other || prefers_ours)
        base = resolve_base(planner, wants, &cause);
    target->own_base = other && !base && (!cause || img_error_is(cause, IMG_ERROR_NOT_FOUND));
    if (target->own_base && take_donors_base(planner, other))
        return TRUE;
    if (target->own_base)
        base = find_other(planner, other, cause ? NULL : error);
    if (base) {
        target->pins = img_lock_entry_new(target->own_base ? wants_other : wants, base);
        return TRUE;
    }
    if (cause)
        return img_pass_on(error, cause);
    g_prefix_error(error, "%s: ", target->spec->entry->dockerfile);
    return FALSE;
}

gboolean img_pins_find_base(const ImgPlanner *planner, GError **error)
{
    ImgTarget *target = planner->target;
    gboolean found = choose_base(planner, error);
    if (planner->locked && !target->locked)
        img_target_add_problem(
            target, IMG_PROBLEM_WARNING, "stale-lock",
            "its entry has changed since it was locked, so the lock is not used; "
            "run 'imgctl lock'");
    if (!found)
        return FALSE;

    const ImgPin *base = target->pins->base;
    if (target->locked && planner->inputs->workspace->settings->mirror && !base->mirrored)
        img_target_add_problem(target, IMG_PROBLEM_WARNING, "not-mirrored",
                               "its base is not in the mirror yet; run 'imgctl lock'");
    if (target->spec->entry->dockerfile && !target->own_base && !target->parent_pin &&
        img_spec_version(target->spec, "cudnn") && !base->has_cudnn)
        img_target_add_problem(target, IMG_PROBLEM_WARNING, "own-cudnn",
                               "its base, %s, has no cuDNN, so its Dockerfile must install that",
                               base->ref);
    return TRUE;
}

/* An image that the lock cannot know of yet is built with the newest packages. */
static gboolean pins_packages(const ImgPlanner *planner)
{
    const ImgPlanInputs *inputs = planner->inputs;
    if (inputs->pins_packages)
        return TRUE;
    if (!inputs->workspace->settings->pin_packages || planner->target->spec->entry->dockerfile)
        return FALSE;
    if (planner->depth == IMG_PLAN_UNSOLVED || planner->locked)
        return TRUE;
    gboolean is_listed = img_catalog_has(inputs->workspace->catalog, planner->target->spec->name);
    if (is_listed && img_map_size(inputs->lock) > 0)
        return TRUE;
    img_target_add_problem(planner->target, IMG_PROBLEM_WARNING, "unlocked",
                           "its packages are not locked; %srun 'imgctl lock'",
                           is_listed ? "" : "add it to the catalog, and ");
    return FALSE;
}

/* Puts the sets of @recipe into @pins, or else their ids into @stale, with @lead before each id. */
static void take_sets(const ImgRecipe *recipe, const char *lead, ImgLockEntry *pins, ImgList *stale)
{
    img_foreach (const ImgPackageStep *, step, recipe->package_steps) {
        g_autofree char *id = g_strconcat(lead, step->id, NULL);
        if (step->set)
            img_map_put(pins->packages, id, img_package_set_ref(step->set));
        else if (step->wants)
            img_list_add(stale, id);
    }
}

/* NVIDIA's devel image of the same release is among the image's others, under its question. */
static const ImgPin *find_twins_base(const ImgPlanner *planner, const ImgSpec *twin, GError **error)
{
    const ImgLockEntry *pins = planner->target->pins;
    if (!img_spec_has_cuda_base(twin))
        return pins->base;
    g_autofree char *question = img_resolver_question(planner->inputs->workspace, twin);
    const ImgPin *base = planner->locked ? img_map_find(planner->locked->others, question) : NULL;
    if (!base)
        base = img_resolver_base(planner->hosts->resolver, planner->task, twin, error);
    if (base)
        img_map_put(pins->others, question, img_pin_ref(base));
    return base;
}

static gboolean add_twin(const ImgPlanner *planner, GError **error)
{
    const ImgWorkspace *workspace = planner->inputs->workspace;
    ImgTarget *target = planner->target;
    ImgTarget *twin =
        img_target_new(img_twin_new(workspace, target->spec, target->pins->base->cuda));
    target->twin = twin;
    const ImgPin *base = find_twins_base(planner, twin->spec, error);
    if (!base)
        return FALSE;
    g_autoptr(ImgLockEntry) locked = img_lock_entry_of_twin(planner->locked);
    ImgRecipeSources sources = {base, pin_other, (void *)planner, TRUE,
                                .packages = locked ? locked->packages : NULL};
    twin->recipe = img_recipe_new(workspace, twin->spec, &sources, error);
    if (!twin->recipe)
        return FALSE;
    twin->run = target->run;
    g_strlcpy(twin->run.key, twin->recipe->key, sizeof twin->run.key);
    twin->pins = img_lock_entry_new(target->pins->wants, base);
    g_autoptr(ImgList) stale = img_list_new();
    take_sets(twin->recipe, "", twin->pins, stale);
    return TRUE;
}

static gboolean add_compilations(const ImgPlanner *planner, GError **error)
{
    const ImgTarget *target = planner->target;
    ImgRecipe *recipe = target->recipe;
    gboolean compiles = img_compile_is_needed(recipe);
    gboolean needs_tools = compiles || (recipe->solves_with_tools && !recipe->pip->set);
    if (needs_tools && img_twin_is_needed(target->spec) && !add_twin(planner, error)) {
        g_prefix_error(error, "its devel twin, in which packages are compiled: ");
        return FALSE;
    }
    if (!compiles)
        return TRUE;
    g_autoptr(GPtrArray) lineage = g_ptr_array_new(), of_twin = g_ptr_array_new();
    for (const ImgTarget *each = target; each; each = each->parent ? each->parent->target : NULL)
        g_ptr_array_add(lineage, each->recipe);
    const ImgTarget *maker = target->twin ? target->twin : target;
    g_ptr_array_add(of_twin, maker->recipe);
    ImgBench bench = {maker->pins->base->manifest, target->twin ? of_twin : lineage, lineage};
    img_compile_add(recipe, planner->inputs->workspace, target->spec, &bench);
    return TRUE;
}

static gboolean take_packages(const ImgPlanner *planner, GError **error)
{
    const ImgTarget *target = planner->target;
    if (!add_compilations(planner, error))
        return FALSE;
    g_autoptr(ImgList) stale = img_list_new();
    take_sets(target->recipe, "", target->pins, stale);
    if (target->twin)
        take_sets(target->twin->recipe, IMG_OF_TWIN, target->pins, stale);
    if (planner->depth == IMG_PLAN_UNSOLVED || (target->locked && stale->len == 0))
        return TRUE;
    g_autofree char *ids = img_list_join(stale, ", ");
    return img_fail(
        error, IMG_ERROR_INVALID,
        "the lock is stale: it does not have what the image now asks of %s; run 'imgctl lock'",
        img_text_or(ids, "its base"));
}

gboolean img_pins_make_recipe(const ImgPlanner *planner, GError **error)
{
    ImgTarget *target = planner->target;
    const ImgPin *base = target->parent_pin ? target->parent_pin : target->pins->base;
    ImgRecipeSources sources = {target->own_base ? NULL : base,
                                pin_other,
                                (void *)planner,
                                pins_packages(planner),
                                planner->locked ? planner->locked->packages : NULL,
                                target->donor_pins};
    target->recipe = img_recipe_new(planner->inputs->workspace, target->spec, &sources, error);
    if (!target->recipe || !img_task_check(planner->task, error))
        return FALSE;
    img_foreach (const ImgProblem *, problem, target->recipe->problems)
        img_target_add_problem(target, problem->severity, problem->rule, "%s", problem->message);
    return !sources.pins_packages || take_packages(planner, error);
}
