#include "lock/advance.h"

#include "core/text.h"
#include "lock/dependents.h"
#include "lock/mending.h"
#include "lock/solve.h"
#include "make/malice.h"
#include "plan/source.h"
#include "resolve/bisect.h"
#include "resolve/changes.h"
#include "spec/lineage.h"

/* A choice among its suspects is solved anew, with all else as @earlier has it. */
typedef struct {
    ImgUpdate *update;
    const ImgUpdateRequest *request;
    ImgTrials trials;
    const ImgLockEntry *locked;
    char *source; /* A hash of all that the user wrote for it, and for those on top of it. */
    ImgDependents *dependents;
    ImgLockEntry *earlier, *newest;
    ImgList *suspects; /* Unless it is mending: the ids of changes. */
    ImgMap *solved;    /* choice -> ImgLockEntry */

    GPtrArray *packages; /* Its inventory, if that was needed. */
    ImgAuditor auditor;
    ImgMending mending;
    GPtrArray *aimed; /* Where it is mending, its suspects: of ImgMend. Else NULL. */
} Work;

static char *hash_sources(const ImgWorkspace *workspace, const ImgSpec *spec)
{
    g_autoptr(ImgList) hashes = img_list_new();
    g_ptr_array_add(hashes, img_source_hash_entry(workspace, spec));
    g_autoptr(ImgList) descendants = img_lineage_descendants(workspace->catalog, spec->name);
    img_list_each (descendants, name) {
        g_autoptr(ImgSpec) member = img_spec_new_on(workspace, name, spec->platform);
        g_ptr_array_add(hashes, img_source_hash_entry(workspace, member));
    }
    return img_list_join(hashes, "+");
}

static char *name_breakage(const Work *work, const char *kind, const char *name,
                           const char *version)
{
    return g_strjoin(" ", work->update->spec->id, work->source, kind, name, version, NULL);
}

static gboolean is_broken(const char *kind, const char *name, const char *version, void *data)
{
    const Work *work = data;
    g_autofree char *breakage = name_breakage(work, kind, name, version);
    return img_map_get(work->request->broken, breakage) != NULL;
}

/* The entry may have been edited since it was locked. */
static gboolean solve_earlier(Work *work, GError **error)
{
    if (!work->earlier)
        work->earlier =
            img_trials_solve(&work->trials, work->locked, work->request->dry_run, error);
    return work->earlier != NULL;
}

/* @taken has the ids of changes. */
static ImgLockEntry *solve_taken(const Work *work, const ImgMap *taken, GError **error)
{
    g_autoptr(ImgLockEntry) images = img_changes_mix_images(work->earlier, work->newest, taken);
    ImgSolveRequest request = {work->trials.spec->id, images,
                               work->earlier,         taken,
                               work->newest,          .dry_run = work->request->dry_run};
    return img_solve(work->trials.hosts, work->trials.task, work->trials.inputs, &request, error);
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
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    img_foreach (ImgMend *, mend, work->aimed) {
        if (choice[mend_index] == IMG_TAKEN)
            g_ptr_array_add(chosen, mend);
    }
    ImgLockEntry *entry = work->aimed ? img_mending_solve(&work->mending, chosen, error)
                                      : solve_taken(work, taken, error);
    if (entry)
        img_map_put(work->solved, choice, entry);
    return entry;
}

static ImgTrialResult try_choice(const char *choice, gboolean again, void *data)
{
    Work *work = data;
    g_autoptr(GError) failure = NULL;
    const ImgLockEntry *entry = solve_choice(work, choice, &failure);
    if (entry &&
        img_error_pass_copy(img_trials_run(&work->trials, entry, again)->error, &failure) &&
        img_dependents_try(work->dependents, entry, again, &failure))
        return IMG_TRIAL_PASSED;
    /* A new package that the old base cannot have is a choice that does not work. */
    if (img_error_status(failure) == IMG_STATUS_FAILED ||
        (!entry && img_error_status(failure) == IMG_STATUS_WRONG))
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

static gboolean is_chosen(const Work *work, const char *choice, const ImgChange *change)
{
    img_list_each (work->suspects, id) {
        if (choice[id_index] == IMG_TAKEN && (!*id || img_text_is(change->id, id)))
            return TRUE;
    }
    img_foreach (const ImgMend *, mend, work->aimed) {
        img_foreach (const ImgMember *, member,
                     choice[mend_index] == IMG_TAKEN ? mend->members : NULL) {
            if (img_text_is(member->kind, change->kind) &&
                img_text_is(member->name, change->package))
                return TRUE;
        }
    }
    return FALSE;
}

static void add_culprits(const Work *work, const char *choice)
{
    GPtrArray *group = g_ptr_array_new();
    img_foreach (ImgChange *, change, work->update->offered) {
        if (!is_chosen(work, choice, change))
            continue;
        g_ptr_array_add(group, change);
        if (change->id)
            g_ptr_array_add(work->update->broken,
                            name_breakage(work, change->kind, change->package, change->to));
    }
    g_ptr_array_add(work->update->culprits, group);
    img_foreach (ImgMend *, mend, work->aimed) {
        if (choice[mend_index] == IMG_TAKEN)
            img_text_assign(&mend->obstacle, "the fix breaks the image");
    }
}

/* The entry that passes; NULL, with the update's error, if none does. */
static const ImgLockEntry *bisect(Work *work)
{
    ImgUpdate *update = work->update;
    work->suspects = work->aimed ? NULL : list_suspects(update->offered);
    g_auto(ImgBisection) found =
        img_bisect(img_count(work->aimed) + img_count(work->suspects), try_choice, work);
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
static const ImgLockEntry *find_passing(Work *work)
{
    ImgUpdate *update = work->update;
    const ImgProof *whole = img_trials_run(&work->trials, work->newest, FALSE);
    update->verdict = whole->verdict;
    g_autoptr(GError) failure = NULL;
    if (img_error_pass_copy(whole->error, &failure) &&
        img_dependents_try(work->dependents, work->newest, FALSE, &failure))
        return work->newest;
    if (!whole->error && img_error_is(failure, IMG_ERROR_FAILED))
        update->verdict = IMG_VERDICT_FAILED;
    if (update->verdict == IMG_VERDICT_FAILED)
        update->failure = g_strdup(failure->message);
    if (!update->failure || (!work->locked && !work->aimed)) {
        update->error = g_steal_pointer(&failure);
        return NULL;
    }
    if (!solve_earlier(work, &update->error))
        return NULL;
    update->offered = img_changes_find(work->earlier, work->newest);
    if (update->offered->len > 0)
        return bisect(work);
    update->error = g_error_new_literal(IMG_ERROR, IMG_ERROR_FAILED, update->failure);
    return NULL;
}

/* The newest of everything, but for what is known to break it. */
static gboolean offer_newest(Work *work, GError **error)
{
    work->newest = img_trials_solve(&work->trials, NULL, work->request->dry_run, error);
    if (!work->newest)
        return FALSE;
    g_autoptr(GPtrArray) changes = img_changes_find(work->locked, work->newest);
    g_autoptr(ImgMap) taken = img_map_new();
    img_foreach (const ImgChange *, change, changes) {
        if (change->id && is_broken(change->kind, change->package, change->to, work))
            img_list_addf(work->update->passed_over, "%s %s", change->package, change->to);
        else if (change->id)
            img_map_set(taken, change->id, "");
    }
    if (work->update->passed_over->len == 0)
        return TRUE;
    ImgLockEntry *rest = solve_earlier(work, error) ? solve_taken(work, taken, error) : NULL;
    img_lock_entry_free(work->newest);
    work->newest = rest;
    return rest != NULL;
}

/* What is malicious is not built even to be looked at. */
static gboolean list_packages(Work *work, const ImgTarget *target, GError **error)
{
    if (work->packages)
        return TRUE;
    g_autoptr(GError) malice = NULL;
    if (img_malice_check(work->trials.hosts, work->trials.task, target, &malice))
        work->packages = img_trials_list_packages(&work->trials, target, error);
    else if (img_error_is(malice, IMG_ERROR_FAILED))
        work->packages = img_malice_list_suspects(target);
    else
        return img_pass_on(error, malice);
    work->auditor.packages = work->packages;
    return work->packages != NULL;
}

static gboolean has_package(const GPtrArray *packages, const char *name)
{
    g_autofree char *wanted = img_text_fold_name(name);
    img_foreach (const ImgPackage *, package, packages) {
        g_autofree char *own = img_text_fold_name(package->name);
        if (img_text_is(own, wanted) || img_text_is(package->source, name))
            return TRUE;
    }
    return FALSE;
}

/* Each goes as far as an update of all would take it, on the base that is locked. */
static gboolean add_named(Work *work, const ImgTarget *target, GError **error)
{
    const ImgTrials *trials = &work->trials;
    g_autoptr(ImgLockEntry) newest =
        img_solve(trials->hosts, trials->task, trials->inputs,
                  &(ImgSolveRequest){trials->spec->id, work->earlier, .dry_run = TRUE}, error);
    if (!newest)
        return FALSE;
    img_list_each (work->request->packages, name) {
        gboolean is_locked = img_mends_add_named(work->earlier, newest, name, work->update->mends);
        if (!is_locked && !work->packages)
            work->packages = img_trials_read_published(trials, target);
        /* One that the base has, and that is as new as can be, is in no lock. */
        if (is_locked || has_package(work->packages, name))
            img_list_add(work->update->found, name);
    }
    return TRUE;
}

/* What was asked for, and what that needs. */
static gboolean offer_mends(Work *work, GError **error)
{
    GPtrArray *mends = work->update->mends;
    if (!solve_earlier(work, error))
        return FALSE;
    g_autoptr(ImgTarget) target = img_trials_plan(&work->trials, work->earlier, IMG_PLAN_RECIPE);
    if (!img_error_pass_copy(target->error, error))
        return FALSE;
    if (work->request->security && (!list_packages(work, target, error) ||
                                    !img_mends_add_fixes(&work->auditor, target, mends, error)))
        return FALSE;
    if (img_count(work->request->packages) > 0 && !add_named(work, target, error))
        return FALSE;

    work->mending = (ImgMending){
        &work->trials,          &work->auditor, work->earlier, mends,
        work->request->dry_run, is_broken,      work,          .foreign = work->update->left};
    work->newest = img_mending_settle(&work->mending, error);
    work->aimed = g_ptr_array_new();
    img_foreach (ImgMend *, mend, mends) {
        if (mend->sign)
            g_ptr_array_add(work->aimed, mend);
    }
    return work->newest != NULL;
}

static gboolean note_left(const Work *work, const ImgLockEntry *entry, GError **error)
{
    img_foreach (ImgMend *, mend, work->update->mends) {
        mend->left = img_mend_list_left(&work->auditor, mend, entry, error);
        if (!mend->left)
            return FALSE;
        if (mend->left->len == 0 && (mend->advisories->len > 0 || mend->sign))
            g_clear_pointer(&mend->obstacle, g_free);
    }
    return TRUE;
}

static gboolean is_in_force(const Work *work)
{
    g_autoptr(ImgTarget) target = img_trials_plan(&work->trials, work->locked, IMG_PLAN_RECIPE);
    return !target->error && target->locked;
}

/* Returns the trial that is to be locked, if there is one. */
static const ImgProof *work_out(Work *work)
{
    ImgUpdate *update = work->update;
    update->is_narrow = img_update_is_narrow(work->request);
    if (!(update->is_narrow ? offer_mends : offer_newest)(work, &update->error))
        return NULL;
    update->changes = img_changes_find(work->locked, work->newest);
    gboolean is_current = update->changes->len == 0 && is_in_force(work);
    if ((is_current && !update->has_new_parent) || work->request->dry_run) {
        if (note_left(work, work->newest, &update->error))
            update->state = is_current ? IMG_UPDATE_CURRENT : IMG_UPDATE_PENDING;
        return NULL;
    }

    const ImgLockEntry *passing = find_passing(work);
    /* The dependents are tried last on what passed, so that those images of theirs stay. */
    if (!passing || !note_left(work, passing, &update->error) ||
        !img_dependents_try(work->dependents, passing, FALSE, &update->error))
        return NULL;
    const ImgProof *trial = img_trials_run(&work->trials, passing, FALSE);
    update->verdict = trial->verdict;
    update->state = update->culprits->len > 0 ? IMG_UPDATE_PARTIAL : IMG_UPDATE_WHOLE;
    if (is_current)
        update->state = IMG_UPDATE_CURRENT;
    img_array_free(update->changes);
    update->changes = img_changes_find(work->locked, passing);
    if (update->changes->len > 0 || !is_in_force(work))
        update->entry = img_lock_entry_succeed(work->locked, passing);
    return trial;
}

void img_advance(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                 const ImgUpdateRequest *request, const ImgList *dependents, ImgUpdate *update)
{
    Work work = {update,
                 request,
                 {hosts, task, inputs, .spec = update->spec},
                 img_map_find(inputs->lock, update->spec->id),
                 hash_sources(inputs->workspace, update->spec),
                 .solved = img_map_new_of(img_lock_entry_free),
                 .auditor = {hosts, .task = task}};
    work.dependents = img_dependents_new(&work.trials, dependents);
    const ImgProof *kept = work_out(&work);
    img_dependents_free(work.dependents);
    update->trials = MAX(work.trials.builds, 1) - 1;
    update->packages = work.packages;
    img_trials_end(&work.trials, kept);
    g_free(work.source);
    img_lock_entry_free(work.earlier);
    img_lock_entry_free(work.newest);
    img_array_free(work.suspects);
    img_map_free(work.solved);
    img_array_free(work.mending.stays);
    img_array_free(work.aimed);
}
