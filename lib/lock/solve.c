#include "lock/solve.h"

#include "core/text.h"
#include "lock/cooldown.h"
#include "make/make.h"
#include "make/malice.h"
#include "make/solver.h"

/* All that decides the newest answer to @step, among the packages of @entry. */
static char *question_of(const ImgPackageStep *step, const ImgLockEntry *entry)
{
    GString *question = g_string_new(step->wants);
    g_string_append(question, step->servers);
    img_list_each (step->after, id) {
        const ImgPackageSet *set = img_map_find(entry->packages, id);
        g_string_append_printf(question, " %s", set ? set->hash : "");
    }
    return g_string_free(question, FALSE);
}

static void add_answers(ImgMap *known, const ImgTarget *target)
{
    img_foreach (const ImgPackageStep *, step,
                 target->recipe ? target->recipe->package_steps : NULL) {
        g_autofree char *question = step->set ? question_of(step, target->pins) : NULL;
        if (question)
            img_map_put(known, question, step->set);
    }
    if (target->twin && target->twin->pins)
        add_answers(known, target->twin);
}

ImgMap *img_solve_gather(const GPtrArray *targets)
{
    ImgMap *known = img_map_new_of(NULL);
    img_foreach (const ImgTarget *, target, targets)
        add_answers(known, target);
    return known;
}

/* The set that @entry, which may be NULL, has for @step, if it was the answer to the same
 * @question. */
static const ImgPackageSet *find_answer(const ImgLockEntry *entry, const ImgPackageStep *step,
                                        const char *question)
{
    const ImgPackageSet *set = entry ? img_map_find(entry->packages, step->id) : NULL;
    if (!img_package_step_accepts(step, set))
        return NULL;
    g_autofree char *then = question_of(step, entry);
    return img_text_is(then, question) ? set : NULL;
}

/* An answer that needs no solving, or NULL. */
static const ImgPackageSet *recall(const ImgSolveRequest *request, const ImgPackageStep *step,
                                   const char *question, const GPtrArray *holds)
{
    const ImgPackageSet *earlier = find_answer(request->earlier, step, question);
    if (earlier && img_holds_keep_all(holds))
        return earlier;
    const ImgPackageSet *newest = find_answer(request->newest, step, question);
    if (newest && img_holds_allow(holds, newest))
        return newest;
    const ImgPackageSet *known = img_map_find(request->known, question);
    return img_package_step_accepts(step, known) ? known : NULL;
}

/* What the base has stays too, unless the earlier choice was made on another and nobody says. */
static ImgMap *write_orders(const ImgSolveRequest *request, const ImgPackageStep *step,
                            const ImgPackageSet *earlier, const GPtrArray *holds)
{
    ImgMap *orders = img_map_new();
    img_map_put(orders, "earlier.tsv", img_holds_write(holds));
    if (step->upgrade && (request->released || img_package_step_accepts(step, earlier)))
        img_map_set(orders, "only-listed", "");
    return orders;
}

/* A file from another system or index is missing as the user has moved on, and must not stay. */
static gboolean has_same_sources(const ImgSolveRequest *request, const ImgTarget *target,
                                 const ImgPackageStep *step, const ImgPackageSet *earlier)
{
    if (!earlier)
        return FALSE;
    if (img_package_step_accepts(step, earlier))
        return TRUE;
    if (!earlier->sources)
        return !step->sources && img_text_is(request->earlier->wants, request->images->wants);
    g_autofree char *sources = img_solver_describe_sources(target, step, earlier);
    return img_text_is(sources, earlier->sources);
}

static gboolean flees_malice(const ImgSolveRequest *request)
{
    img_foreach (const ImgAim *, aim, request->aims) {
        if (img_text_is(aim->sign, IMG_AIM_OTHER))
            return TRUE;
    }
    return FALSE;
}

static gpointer run(ImgTask *task, void *data, GError **error)
{
    const ImgSolverRun *solving = data;
    if (!img_make_parent(solving->hosts, task, solving->target, (ImgMakeOptions){0}, error))
        return NULL;
    return img_solver_run(task, solving, error);
}

static const ImgPackageSet *solve_step(ImgHosts *hosts, ImgTask *task, const ImgLock *lock,
                                       const ImgSolveRequest *request, const ImgTarget *target,
                                       const ImgPackageStep *step, GError **error)
{
    g_autofree char *question = question_of(step, target->pins);
    const ImgPackageSet *earlier =
        request->earlier ? img_map_find(request->earlier->packages, step->id) : NULL;
    const ImgPackageSet *newest =
        request->newest ? img_map_find(request->newest->packages, step->id) : NULL;
    g_autoptr(GPtrArray) holds =
        img_holds_list(step, earlier, newest, request->released, request->aims);
    const ImgPackageSet *set = recall(request, step, question, holds);
    if (set)
        return set;

    g_autoptr(ImgMap) orders = write_orders(request, step, earlier, holds);
    g_autofree char *steering = img_canonical("%m", orders);
    if (!img_cooldown_add_orders(hosts, task, lock, target->spec, holds, orders, error))
        return NULL;
    if (hosts->workspace->settings->advisories || flees_malice(request))
        img_malice_add_orders(hosts, task, orders);
    ImgSolverRun solving = {hosts,
                            target,
                            step,
                            earlier,
                            orders,
                            has_same_sources(request, target, step, earlier),
                            .dry_run = request->dry_run};
    img_list_each (earlier ? step->after : NULL, id)
        solving.has_moved |= !img_map_find(request->earlier->packages, id);
    /* That a part suits only the base that it was solved on is known only afterwards. */
    const char *bases[] = {"", step->wants_on_base};
    for (gsize i = 0; i < G_N_ELEMENTS(bases) && !img_package_step_accepts(step, set); i++) {
        g_autofree char *key = g_strjoin("\n", "solve", question, steering,
                                         solving.same_sources ? "same" : "", bases[i], NULL);
        set = img_once(hosts->once, key, task, run, &solving, (GDestroyNotify)img_package_set_unref,
                       error);
        if (!set)
            return NULL;
    }
    return set;
}

/* The result may be one of the request's, and is then as lasting as that. */
static const ImgPackageSet *solve_twins_step(ImgHosts *hosts, ImgTask *task, const ImgLock *lock,
                                             ImgSolveRequest request, const ImgTarget *twin,
                                             const ImgPackageStep *step, GError **error)
{
    g_autoptr(ImgLockEntry) earlier = img_lock_entry_of_twin(request.earlier),
                            newest = img_lock_entry_of_twin(request.newest);
    request.earlier = earlier;
    request.newest = newest;
    request.aims = NULL;
    return solve_step(hosts, task, lock, &request, twin, step, error);
}

ImgLockEntry *img_solve(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                        const ImgSolveRequest *request, GError **error)
{
    g_autoptr(ImgLockEntry) entry = img_lock_entry_with_packages(request->images, NULL);
    /* Whether the twin's base is still needed is known only once the pip step is solved. */
    img_map_each (request->earlier ? request->earlier->others : NULL, other) {
        if (!img_map_find(entry->others, other->key))
            img_map_put(entry->others, other->key, img_pin_ref(other->item));
    }
    for (;;) {
        g_autoptr(ImgTarget) target =
            img_plan_target(hosts, task, inputs, request->name, entry, IMG_PLAN_UNSOLVED);
        if (!img_error_pass_copy(target->error, error))
            return NULL;
        const ImgTarget *owner = img_target_to_solve(target);
        if (!owner)
            return img_lock_entry_copy(target->pins);
        const ImgPackageStep *step = img_target_unsolved(owner);
        const ImgPackageSet *set =
            owner == target
                ? solve_step(hosts, task, inputs->lock, request, target, step, error)
                : solve_twins_step(hosts, task, inputs->lock, *request, owner, step, error);
        if (!set || !img_solver_note(entry, target, owner, step, set, error))
            return NULL;
    }
}

gboolean img_solve_collect(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const char *name, const ImgLockEntry *entry, const char *id,
                           GError **error)
{
    g_autoptr(ImgTarget) target =
        img_plan_target(hosts, task, inputs, name, entry, IMG_PLAN_RECIPE);
    if (!img_error_pass_copy(target->error, error))
        return FALSE;
    gboolean is_twins = target->twin && g_str_has_prefix(id, IMG_OF_TWIN);
    const ImgTarget *owner = is_twins ? target->twin : target;
    img_foreach (const ImgPackageStep *, step, owner->recipe->package_steps) {
        if (!img_text_is(step->id, is_twins ? id + strlen(IMG_OF_TWIN) : id))
            continue;
        g_autoptr(ImgPackageSet) same =
            run(task, &(ImgSolverRun){hosts, owner, .step = step}, error);
        return same != NULL;
    }
    return TRUE;
}
