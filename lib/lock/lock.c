#include "lock/lock.h"

#include "core/text.h"
#include "lock/bases.h"
#include "lock/mirror.h"
#include "lock/solve.h"
#include "plan/plan.h"
#include "plan/walk.h"
#include "resolve/changes.h"
#include "spec/platforms.h"
#include "task/parallel.h"

static void change_free(ImgLockChange *change)
{
    g_free(change->id);
    g_free(change->name);
    g_free(change->platform);
    img_pin_unref(change->base);
    g_free(change->detail);
    g_free(change->now);
    img_array_free(change->moves);
    g_clear_error(&change->error);
    g_free(change);
}

static ImgLockChange *add_change(const ImgRelocked *relocked, const char *id, ImgLockState state)
{
    ImgLockChange *change =
        img_new(ImgLockChange, g_strdup(id), img_platforms_name_of(id), .state = state);
    if (state == IMG_LOCK_REMOVED && strchr(id, '@'))
        change->platform = g_strdup(strchr(id, '@') + 1);
    g_ptr_array_add(relocked->changes, change);
    return change;
}

static void set_error(ImgLockChange *change, const GError *error)
{
    g_clear_error(&change->error);
    change->error = g_error_copy(error);
}

static void check_mirror(ImgHosts *hosts, ImgTask *task, ImgLockChange *change, const ImgPin *pin)
{
    g_autoptr(GError) cause = NULL;
    if (img_mirror_has(hosts, task, pin, &cause))
        return;
    if (cause) {
        set_error(change, cause);
        return;
    }
    change->state = IMG_LOCK_UNMIRRORED;
    g_free(change->detail);
    change->detail = g_strdup_printf("%s is not in the mirror yet; run 'imgctl lock'", pin->ref);
}

static void check_upstream(ImgHosts *hosts, ImgTask *task, ImgLockChange *change,
                           const ImgLockEntry *entry, ImgRelockMode mode)
{
    static const ImgLockState states[] = {[IMG_UPSTREAM_MOVED] = IMG_LOCK_MOVED,
                                          [IMG_UPSTREAM_GONE] = IMG_LOCK_GONE,
                                          [IMG_UPSTREAM_UNKNOWN] = IMG_LOCK_UNKNOWN};
    g_autoptr(GPtrArray) pins = img_lock_entry_pins(entry);
    img_foreach (const ImgPin *, pin, pins) {
        const ImgUpstream *upstream = img_upstream_ask(hosts, task, pin);
        if (mode == IMG_RELOCK_AND_CHECK && hosts->workspace->settings->mirror)
            check_mirror(hosts, task, change, pin);
        if (!upstream || upstream->state == IMG_UPSTREAM_CURRENT)
            continue;

        change->state = states[upstream->state];
        change->now = g_strdup(upstream->now);
        if (upstream->error)
            set_error(change, upstream->error);
        g_free(change->detail);
        change->detail =
            g_strdup_printf("%s is %s upstream%s; it stays locked until 'imgctl lock --update %s'",
                            pin->ref, img_upstream_state_name(upstream->state),
                            pin->mirrored ? ", but mirrored" : "", change->name);
        return;
    }
}

/* What one image comes to. Neither is set if its packages have yet to be solved. */
typedef struct {
    ImgLockEntry *entry;
    GError *error;
} Solution;

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    ImgRelockMode mode;
    const ImgList *update;
    const ImgRelocked *relocked;

    /* Of one generation. */
    const ImgPlanInputs *inputs;
    const GPtrArray *targets;
    const ImgMap *known;
    Solution *solutions;
} Solving;

static void solve_one(gsize index, void *data)
{
    const Solving *solving = data;
    const ImgTarget *target = solving->targets->pdata[index];
    Solution *solution = &solving->solutions[index];
    if (!img_error_pass_copy(target->error, &solution->error))
        return;
    if (!img_target_to_solve(target)) {
        solution->entry = img_lock_entry_copy(target->pins);
        return;
    }
    if (solving->mode != IMG_RELOCK_AND_MIRROR)
        return;

    /* An image that `--update` names is not kept, and takes nothing over from the others. */
    const char *name = target->spec->id;
    const ImgLockEntry *earlier = img_inputs_locked(solving->inputs, target->spec);
    gboolean anew = !earlier && img_map_find(solving->inputs->lock, name);
    g_autoptr(ImgTask) task = img_task_child(solving->task, target->spec->title, 0);
    g_autofree char *log = img_hosts_start_log(solving->hosts, task, name);
    ImgSolveRequest request = {name, target->pins, earlier, .known = anew ? NULL : solving->known};
    solution->entry = img_solve(solving->hosts, task, solving->inputs, &request, &solution->error);
    img_task_say(task, IMG_EVENT_DONE, "%s", solution->entry ? "solved" : "stopped");
    if (log)
        img_error_append(&solution->error, "\nThe whole log: %s", log);
}

static char *describe_update(const ImgLockEntry *before, const ImgLockEntry *after, guint count)
{
    if (!img_lock_entry_same_images(before, after))
        return g_strdup_printf("was %s at %.19s", before->base->ref, before->base->digest);
    return g_strdup_printf("%u package%s changed", count, count == 1 ? "" : "s");
}

static void relock_one(const Solving *solving, const ImgTarget *target, const Solution *solution)
{
    const ImgRelocked *relocked = solving->relocked;
    const char *name = target->spec->id;
    const ImgLockEntry *before = img_map_find(solving->inputs->lock, name);
    ImgLockChange *change = add_change(relocked, name, IMG_LOCK_CURRENT);
    if (target->run.in_index)
        change->platform = img_platform_format(target->spec->platform);
    if (!solution->entry && before)
        img_map_put(relocked->lock, name, img_lock_entry_copy(before));
    if (solution->error) {
        change->state = IMG_LOCK_REFUSED;
        change->detail = g_strdup(solution->error->message);
        set_error(change, solution->error);
        return;
    }
    if (!solution->entry) {
        change->state = IMG_LOCK_STALE;
        change->base = img_pin_ref(target->pins->base);
        change->detail =
            g_strdup("its packages are not locked as it asks for them; run 'imgctl lock'");
        return;
    }

    ImgLockEntry *after = img_lock_entry_succeed(before, solution->entry);
    img_map_put(relocked->lock, name, after);
    change->base = img_pin_ref(after->base);
    if (before && img_lock_entries_equal(before, after)) {
        check_upstream(solving->hosts, solving->task, change, after, solving->mode);
    } else if (before) {
        change->state = IMG_LOCK_UPDATED;
        change->moves = img_changes_find(before, after);
        change->detail = describe_update(before, after, change->moves->len);
    } else {
        change->state = IMG_LOCK_ADDED;
    }
}

/* Fills the mirror with each image's packages or, to check, only looks for them there. */
static void mirror_packages(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                            const ImgRelocked *relocked, ImgRelockMode mode)
{
    img_foreach (ImgLockChange *, change, relocked->changes) {
        const ImgLockEntry *entry = img_map_find(relocked->lock, change->id);
        g_autoptr(GError) cause = NULL;
        if (!entry || change->error || change->state == IMG_LOCK_STALE)
            continue;
        if (img_mirror_packages(hosts, task, inputs, change->id, entry,
                                mode == IMG_RELOCK_AND_MIRROR, &cause))
            continue;
        if (mode == IMG_RELOCK_AND_MIRROR || !img_error_is(cause, IMG_ERROR_NOT_FOUND)) {
            set_error(change, cause);
        } else if (change->state == IMG_LOCK_CURRENT) {
            change->state = IMG_LOCK_UNMIRRORED;
            img_text_assign(&change->detail,
                            "its packages are not in the mirror yet; run 'imgctl lock'");
        }
    }
}

static void relock_generation(const ImgPlanInputs *given, const ImgList *names,
                              const ImgHandover *handover, void *data)
{
    Solving solving = *(const Solving *)data;
    g_autoptr(ImgList) unlocked = img_list_new();
    img_list_each (names, name)
        img_list_add(unlocked, img_list_has(solving.update, name) ? name : NULL);
    ImgPlanInputs inputs = *given;
    inputs.unlocked = unlocked;
    g_autoptr(GPtrArray) plans =
        img_plan_many(solving.hosts, solving.task, &inputs, names, IMG_PLAN_UNSOLVED);
    g_autoptr(GPtrArray) targets = img_plan_all_targets(plans);
    g_autoptr(ImgMap) known = img_solve_gather(targets);
    g_autofree Solution *solutions = g_new0(Solution, targets->len);
    solving.inputs = &inputs;
    solving.targets = targets;
    solving.known = known;
    solving.solutions = solutions;
    img_parallel(targets->len, IMG_SOLVE_THREADS, solve_one, &solving);

    img_foreach (const ImgTarget *, target, targets) {
        relock_one(&solving, target, &solutions[target_index]);
        img_lock_entry_free(solutions[target_index].entry);
        g_clear_error(&solutions[target_index].error);
        const ImgLockEntry *entry = img_map_find(solving.relocked->lock, target->spec->id);
        if (entry)
            img_map_put(handover->lock, target->spec->id, img_lock_entry_copy(entry));
    }
}

ImgRelocked *img_relock(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                        const ImgList *update, ImgRelockMode mode)
{
    const ImgCatalog *catalog = inputs->workspace->catalog;
    ImgRelocked *relocked = img_new(ImgRelocked, img_lock_new(), img_array_new(change_free), NULL);
    img_walk(inputs, catalog->names, relock_generation,
             &(Solving){hosts, task, mode, update, .relocked = relocked});
    img_map_each (inputs->lock, entry) {
        if (!img_map_find(relocked->lock, entry->key))
            add_change(relocked, entry->key, IMG_LOCK_REMOVED);
    }
    if (mode == IMG_RELOCK_ONLY || !catalog->settings->mirror)
        return relocked;

    if (mode == IMG_RELOCK_AND_MIRROR)
        relocked->mirror = img_mirror_fill(hosts, task, relocked->lock);
    ImgPlanInputs with_new_lock = *inputs;
    with_new_lock.lock = relocked->lock;
    mirror_packages(hosts, task, &with_new_lock, relocked, mode);
    return relocked;
}

void img_relocked_free(ImgRelocked *relocked)
{
    img_map_free(relocked->lock);
    img_array_free(relocked->changes);
    g_clear_pointer(&relocked->mirror, img_sync_result_free);
    g_free(relocked);
}

gboolean img_relocked_is_current(const ImgRelocked *relocked)
{
    img_foreach (const ImgLockChange *, change, relocked->changes) {
        if (change->state != IMG_LOCK_CURRENT && change->state != IMG_LOCK_UNKNOWN &&
            change->state != IMG_LOCK_REFUSED)
            return FALSE;
    }
    return TRUE;
}
