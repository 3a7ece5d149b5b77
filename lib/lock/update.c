#include "lock/update.h"

#include "config/requested.h"

#include "core/text.h"
#include "lock/mirror.h"
#include "lock/solve.h"
#include "plan/plan.h"
#include "plan/walk.h"
#include "prove/baseline.h"
#include "prove/prove.h"
#include "resolve/bisect.h"
#include "resolve/changes.h"
#include "spec/lineage.h"

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgPlanInputs *inputs;
    const ImgSpec *spec;
    ImgMap *proofs; /* The tag in the engine of each that was tried -> its ImgProof. */
    guint builds;
    ImgBaseline *baseline; /* Looked up for the first that is built. */
} Trials;

enum { CLEANUP_LIMIT_S = 60 };

static ImgProof *make_and_prove(Trials *trials, const ImgTarget *target)
{
    if (target->error)
        return img_proof_of_error(g_error_copy(target->error));
    if (trials->builds == 0)
        trials->baseline = img_baseline_look_up(trials->hosts, trials->task, trials->spec);
    if (trials->builds++ == 0)
        img_task_say(trials->task, IMG_EVENT_STAGE, "build with all updates");
    else
        img_task_say(trials->task, IMG_EVENT_STAGE, "trial build %u", trials->builds - 1);
    g_autoptr(ImgImage) image = img_make(trials->hosts, trials->task, target, (ImgMakeOptions){0});
    ImgProveOptions options = {.is_final =
                                   !img_hosts_test_elsewhere(trials->hosts, trials->spec->platform),
                               .baseline = trials->baseline};
    return img_prove(trials->hosts, trials->task, image, options);
}

/* Borrowed until the next call. What has been tried is built again only if asked for. */
static const ImgProof *run_trial(Trials *trials, const ImgLockEntry *entry, gboolean again)
{
    g_autoptr(ImgTarget) target = img_plan_target(trials->hosts, trials->task, trials->inputs,
                                                  trials->spec->id, entry, IMG_PLAN_RECIPE);
    g_autofree char *tag = img_target_local_tag(target);
    ImgProof *proof = again || target->error ? NULL : img_map_find(trials->proofs, tag);
    if (proof)
        return proof;
    proof = make_and_prove(trials, target);
    if (proof->error)
        img_task_say(trials->task, IMG_EVENT_OUTPUT, "%s", proof->error->message);
    img_map_put(trials->proofs, tag, proof);
    return proof;
}

/* Removes their images from the engine, but that of @kept, which may be NULL: a build will want its
 * layers, and so will the trials of its children. */
static void remove_trials(const Trials *trials, const ImgProof *kept)
{
    g_autoptr(ImgTask) cleanup = img_task_child(NULL, NULL, CLEANUP_LIMIT_S);
    img_map_each (trials->proofs, trial) {
        const ImgProof *proof = trial->item;
        if (proof == kept || !proof->outcome)
            continue;
        ImgEngine *engine = img_hosts_engine(trials->hosts, cleanup, IMG_BUILD_ENGINE,
                                             trials->spec->platform, NULL);
        if (engine)
            img_image_remove(engine, cleanup, trial->key);
    }
}

/* One image. A choice among its @suspects is solved anew, with all else as @earlier has it. */
typedef struct {
    ImgUpdate *update;
    Trials trials;
    gboolean dry_run;
    ImgLockEntry *earlier, *newest;
    ImgList *suspects; /* The ids of changes. */
    ImgMap *solved;    /* choice -> ImgLockEntry */
} Work;

static void update_free(ImgUpdate *update)
{
    img_spec_free(update->spec);
    img_lock_entry_free(update->entry);
    img_array_free(update->changes);
    img_array_free(update->culprits);
    img_array_free(update->offered);
    g_free(update->failure);
    img_map_free(update->left);
    g_free(update->log);
    g_clear_error(&update->error);
    g_free(update);
}

/* With @locked, what `lock` would make of it; else the newest of everything. */
static ImgLockEntry *solve_from(const Work *work, const ImgLockEntry *locked, GError **error)
{
    const Trials *trials = &work->trials;
    g_autoptr(ImgTarget) target = img_plan_target(trials->hosts, trials->task, trials->inputs,
                                                  trials->spec->id, locked, IMG_PLAN_UNSOLVED);
    if (!img_error_pass_copy(target->error, error))
        return NULL;
    return img_solve(trials->hosts, trials->task, trials->inputs,
                     &(ImgSolveRequest){trials->spec->id, target->pins, .earlier = locked,
                                        .dry_run = work->dry_run},
                     error);
}

static const ImgLockEntry *solve_choice(const Work *work, const char *choice, GError **error)
{
    if (!strchr(choice, IMG_LEFT))
        return work->newest;
    if (!strchr(choice, IMG_TAKEN))
        return work->earlier;
    if (img_map_find(work->solved, choice))
        return img_map_find(work->solved, choice);

    g_autoptr(ImgMap) taken = img_map_new();
    img_list_each (work->suspects, id)
        img_map_set(taken, id, choice[id_index] == IMG_TAKEN ? "" : NULL);
    g_autoptr(ImgLockEntry) images = img_changes_mix_images(work->earlier, work->newest, taken);
    ImgSolveRequest request = {work->trials.spec->id, images, work->earlier, taken,
                               .newest = work->newest};
    ImgLockEntry *entry =
        img_solve(work->trials.hosts, work->trials.task, work->trials.inputs, &request, error);
    if (entry)
        img_map_put(work->solved, choice, entry);
    return entry;
}

static ImgTrialResult try_choice(const char *choice, gboolean again, void *data)
{
    Work *work = data;
    g_autoptr(GError) cause = NULL;
    const ImgLockEntry *entry = solve_choice(work, choice, &cause);
    const GError *failure = entry ? run_trial(&work->trials, entry, again)->error : cause;
    if (!failure)
        return IMG_TRIAL_PASSED;
    /* A new package that the old base cannot have is a choice that does not work. */
    if (img_error_status(failure) == IMG_STATUS_FAILED ||
        img_error_status(cause) == IMG_STATUS_WRONG)
        return IMG_TRIAL_FAILED;
    work->update->error = g_error_copy(failure);
    return IMG_TRIAL_STOPPED;
}

/* What comes or goes does so for another's sake. If that is all, it is one suspect, with no id. */
static ImgList *list_suspects(const GPtrArray *changes)
{
    ImgList *ids = img_list_new();
    img_foreach (const ImgChange *, change, changes)
        img_list_add_once(ids, change->id);
    if (ids->len == 0)
        img_list_add(ids, "");
    return ids;
}

static void add_culprits(const Work *work, const char *choice)
{
    GPtrArray *group = g_ptr_array_new();
    img_list_each (work->suspects, id) {
        img_foreach (ImgChange *, change,
                     choice[id_index] == IMG_TAKEN ? work->update->offered : NULL) {
            if (!*id || img_text_is(change->id, id))
                g_ptr_array_add(group, change);
        }
    }
    g_ptr_array_add(work->update->culprits, group);
}

/* The entry that passes; NULL, with the update's error, if none does. */
static const ImgLockEntry *bisect(Work *work)
{
    ImgUpdate *update = work->update;
    work->suspects = list_suspects(update->offered);
    g_auto(ImgBisection) found = img_bisect(work->suspects->len, try_choice, work);
    update->flaky = found.flaky;
    img_foreach (const char *, choice, found.culprits)
        add_culprits(work, choice);
    if (found.end == IMG_BISECT_PASSED)
        return solve_choice(work, found.taken, &update->error);
    if (found.end == IMG_BISECT_BROKEN)
        g_set_error(&update->error, IMG_ERROR, IMG_ERROR_FAILED,
                    "it fails without any update too: %s", update->failure);
    else if (found.end == IMG_BISECT_UNSTEADY)
        g_set_error(&update->error, IMG_ERROR, IMG_ERROR_FAILED,
                    "it is flaky, so no update can be judged: %s", update->failure);
    return NULL;
}

/* The entry that passes, starting with all the updates; NULL, with the update's error, if none
 * does. */
static const ImgLockEntry *find_passing(Work *work, const ImgLockEntry *locked)
{
    ImgUpdate *update = work->update;
    const ImgProof *whole = run_trial(&work->trials, work->newest, FALSE);
    update->verdict = whole->verdict;
    if (!whole->error)
        return work->newest;
    if (whole->verdict == IMG_VERDICT_FAILED)
        update->failure = g_strdup(whole->error->message);
    if (!update->failure || !locked) {
        update->error = g_error_copy(whole->error);
        return NULL;
    }

    /* The entry may have been edited since it was locked. */
    work->earlier = solve_from(work, locked, &update->error);
    if (!work->earlier)
        return NULL;
    update->offered = img_changes_find(work->earlier, work->newest);
    if (update->offered->len > 0)
        return bisect(work);
    update->error = g_error_new_literal(IMG_ERROR, IMG_ERROR_FAILED, update->failure);
    return NULL;
}

static gboolean is_in_force(const Work *work, const ImgLockEntry *locked)
{
    const Trials *trials = &work->trials;
    g_autoptr(ImgTarget) target = img_plan_target(trials->hosts, trials->task, trials->inputs,
                                                  trials->spec->id, locked, IMG_PLAN_RECIPE);
    return !target->error && target->locked;
}

/* Returns the trial that is to be locked, if there is one. */
static const ImgProof *work_out(Work *work)
{
    ImgUpdate *update = work->update;
    const ImgLockEntry *locked = img_map_find(work->trials.inputs->lock, update->spec->id);
    work->newest = solve_from(work, NULL, &update->error);
    if (!work->newest)
        return NULL;
    update->changes = img_changes_find(locked, work->newest);
    gboolean is_current = update->changes->len == 0 && is_in_force(work, locked);
    if (is_current || work->dry_run) {
        update->state = is_current ? IMG_UPDATE_CURRENT : IMG_UPDATE_PENDING;
        return NULL;
    }

    const ImgLockEntry *passing = find_passing(work, locked);
    if (!passing)
        return NULL;
    const ImgProof *trial = run_trial(&work->trials, passing, FALSE);
    update->verdict = trial->verdict;
    update->state = update->culprits->len > 0 ? IMG_UPDATE_PARTIAL : IMG_UPDATE_WHOLE;
    img_array_free(update->changes);
    update->changes = img_changes_find(locked, passing);
    if (update->changes->len > 0 || !is_in_force(work, locked))
        update->entry = img_lock_entry_succeed(locked, passing);
    return trial;
}

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    gboolean dry_run;
    GPtrArray *updates;
    const ImgPlanInputs *inputs;
} Batch;

static ImgMap *list_left(const ImgWorkspace *workspace, const ImgSpec *spec)
{
    ImgMap *left = img_map_new();
    g_auto(ImgRequested) requested = {0};
    if (spec->entry->dockerfile || !img_requested_read(workspace, spec->entry, &requested, NULL))
        return left;
    const ImgProject *projects[] = {requested.for_conda, requested.for_pip};
    for (gsize i = 0; i < G_N_ELEMENTS(projects); i++) {
        if (projects[i])
            img_map_set(left, projects[i]->path, projects[i]->format->renewal);
    }
    return left;
}

static void update_one(gsize index, void *data)
{
    const Batch *batch = data;
    ImgUpdate *update = batch->updates->pdata[index];
    g_autoptr(ImgTask) task = img_task_child(batch->task, update->spec->title, 0);
    update->log = img_hosts_start_log(batch->hosts, task, update->spec->title);
    update->left = list_left(batch->inputs->workspace, update->spec);
    g_autoptr(ImgMap) proofs = img_map_new_of(img_proof_unref);
    Work work = {update,
                 {batch->hosts, task, batch->inputs, update->spec, .proofs = proofs},
                 batch->dry_run,
                 .solved = img_map_new_of(img_lock_entry_free)};
    const ImgProof *kept = work_out(&work);
    update->trials = MAX(work.trials.builds, 1) - 1;
    remove_trials(&work.trials, kept);
    img_task_say(task, IMG_EVENT_DONE, "%s", update->error ? "stopped" : "done");
    img_baseline_free(work.trials.baseline);
    img_lock_entry_free(work.earlier);
    img_lock_entry_free(work.newest);
    img_array_free(work.suspects);
    img_map_free(work.solved);
}

/* What passed is locked even if it cannot be mirrored, which `lock` can make up for. */
static void fill_mirror(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                        const GPtrArray *updates)
{
    g_autoptr(ImgLock) lock = img_map_new_of(NULL);
    img_foreach (ImgUpdate *, update, updates) {
        if (update->entry)
            img_map_put(lock, update->spec->id, update->entry);
    }
    if (img_map_size(lock) == 0)
        return;
    img_sync_result_free(img_mirror_fill(hosts, task, lock));
    img_foreach (ImgUpdate *, update, updates) {
        if (update->entry && !update->entry->base->mirrored)
            g_set_error(&update->error, IMG_ERROR, IMG_ERROR_UNAVAILABLE,
                        "its base could not be mirrored; run 'imgctl lock'");
        else if (update->entry)
            img_mirror_packages(hosts, task, inputs, update->spec->id, update->entry, TRUE,
                                &update->error);
    }
}

static void add_updates(GPtrArray *updates, const ImgWorkspace *workspace, const char *name)
{
    g_autoptr(ImgSpec) whole = img_spec_new(workspace, name);
    img_foreach (const ImgPlatform *, platform, whole->platforms)
        g_ptr_array_add(updates,
                        img_new(ImgUpdate, img_spec_new_on(workspace, name, platform),
                                IMG_UPDATE_FAILED, .culprits = img_array_new(img_array_free)));
}

/* Whether @spec is the target @id, or is built on it. */
static gboolean rests_on(const ImgSpec *spec, const char *id)
{
    return spec && (img_text_is(spec->id, id) || rests_on(spec->parent, id));
}

/* Takes back the update of @root, and those that were made on top of it. */
static void withhold(const GPtrArray *updates, const char *root, const ImgUpdate *child)
{
    img_foreach (ImgUpdate *, update, updates) {
        if (!update->entry || !rests_on(update->spec, root))
            continue;
        g_clear_pointer(&update->entry, img_lock_entry_free);
        update->state = IMG_UPDATE_FAILED;
        g_clear_error(&update->error);
        g_set_error(&update->error, IMG_ERROR, child->error->code,
                    "it passes, but stays as it was, since %s could not be updated with it",
                    child->spec->title);
    }
}

static void keep_families_together(const GPtrArray *updates)
{
    img_foreach (const ImgUpdate *, child, updates) {
        img_foreach (const ImgUpdate *, other, child->error && !child->entry ? updates : NULL) {
            if (other->entry && rests_on(child->spec, other->spec->id))
                withhold(updates, other->spec->id, child);
        }
    }
}

static void update_generation(const ImgPlanInputs *inputs, const ImgList *names,
                              const ImgHandover *handover, void *data)
{
    const Batch *whole = data;
    ImgHosts *hosts = whole->hosts;
    GPtrArray *updates = g_ptr_array_new();
    img_list_each (names, name)
        add_updates(updates, inputs->workspace, name);
    img_parallel(updates->len, MAX(IMG_SOLVE_THREADS, hosts->options.jobs), update_one,
                 &(Batch){hosts, whole->task, whole->dry_run, updates, inputs});
    if (inputs->workspace->settings->mirror)
        fill_mirror(hosts, whole->task, inputs, updates);
    img_foreach (const ImgUpdate *, update, updates) {
        if (update->entry)
            img_map_put(handover->lock, update->spec->id, img_lock_entry_copy(update->entry));
    }
    g_ptr_array_extend_and_steal(whole->updates, updates);
}

/* A child's packages are locked on its parent's, so it cannot stay behind. */
GPtrArray *img_update_all(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                          const ImgList *names, gboolean dry_run)
{
    g_autoptr(ImgList) all = img_lineage_with_descendants(inputs->workspace->catalog, names);
    GPtrArray *updates = img_array_new(update_free);
    img_walk(inputs, all, update_generation, &(Batch){hosts, task, dry_run, .updates = updates});
    keep_families_together(updates);
    return updates;
}
