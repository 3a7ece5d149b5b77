#include "lock/update.h"

#include "config/requested.h"
#include "core/text.h"
#include "lock/advance.h"
#include "lock/mends.h"
#include "lock/mirror.h"
#include "lock/solve.h"
#include "plan/walk.h"
#include "spec/lineage.h"

static void update_free(ImgUpdate *update)
{
    img_spec_free(update->spec);
    img_lock_entry_free(update->entry);
    img_array_free(update->changes);
    img_array_free(update->culprits);
    img_array_free(update->offered);
    img_array_free(update->mends);
    img_array_free(update->packages);
    img_array_free(update->found);
    img_array_free(update->broken);
    img_array_free(update->passed_over);
    g_free(update->failure);
    img_map_free(update->left);
    g_free(update->log);
    g_clear_error(&update->error);
    g_free(update);
}

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgUpdateRequest *request;
    GPtrArray *updates;
    const ImgPlanInputs *inputs;
    /* The id of a target -> an ImgList: those on top of it that did not pass, and any in between.
     */
    const ImgMap *dependents;
    ImgList *renewed, *given_up; /* The ids of those that have had a second turn. */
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
    img_advance(batch->hosts, task, batch->inputs, batch->request,
                img_map_find(batch->dependents, update->spec->id), update);
    img_task_say(task, IMG_EVENT_DONE, "%s", update->error ? "stopped" : "done");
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

static ImgUpdate *update_new(const ImgWorkspace *workspace, const char *name,
                             const ImgPlatform *platform)
{
    return img_new(ImgUpdate, img_spec_new_on(workspace, name, platform), IMG_UPDATE_FAILED,
                   .culprits = img_array_new(img_array_free), .mends = img_array_new(img_mend_free),
                   .found = img_list_new(), .broken = img_list_new(),
                   .passed_over = img_list_new());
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

static void run_updates(Batch batch, const ImgPlanInputs *inputs, GPtrArray *updates)
{
    img_foreach (ImgUpdate *, update, updates) {
        img_foreach (const ImgUpdate *, under, batch.updates)
            update->has_new_parent |=
                under->entry && rests_on(update->spec->parent, under->spec->id);
    }
    batch.inputs = inputs;
    batch.updates = updates;
    img_parallel(updates->len, MAX(IMG_SOLVE_THREADS, batch.hosts->options.jobs), update_one,
                 &batch);
    if (inputs->workspace->settings->mirror)
        fill_mirror(batch.hosts, batch.task, inputs, updates);
}

static void hand_over(const GPtrArray *updates, const ImgList *names, const ImgHandover *handover)
{
    img_foreach (const ImgUpdate *, update, updates) {
        if (update->entry && img_list_has(names, update->spec->name))
            img_map_put(handover->lock, update->spec->id, img_lock_entry_copy(update->entry));
    }
}

static void update_generation(const ImgPlanInputs *inputs, const ImgList *names,
                              const ImgHandover *handover, void *data)
{
    const Batch *whole = data;
    GPtrArray *updates = g_ptr_array_new();
    img_list_each (names, name) {
        g_autoptr(ImgSpec) spec = img_spec_new(inputs->workspace, name);
        img_foreach (const ImgPlatform *, platform, spec->platforms)
            g_ptr_array_add(updates, update_new(inputs->workspace, name, platform));
    }
    run_updates(*whole, inputs, updates);
    hand_over(updates, names, handover);
    g_ptr_array_extend_and_steal(whole->updates, updates);
}

static void add_line(ImgList *ids, const ImgSpec *spec, const ImgSpec *root)
{
    if (img_text_is(spec->id, root->id))
        return;
    add_line(ids, spec->parent, root);
    img_list_add_once(ids, spec->id);
}

/* As in Batch. */
static ImgMap *list_dependents(const GPtrArray *updates)
{
    ImgMap *all = img_map_new_of(img_array_free);
    img_foreach (const ImgUpdate *, child, updates) {
        gboolean is_broken = child->error && img_error_status(child->error) <= IMG_STATUS_WRONG;
        img_foreach (const ImgUpdate *, under, is_broken && !child->entry ? updates : NULL) {
            if (!under->entry || !rests_on(child->spec, under->spec->id))
                continue;
            if (!img_map_find(all, under->spec->id))
                img_map_put(all, under->spec->id, img_list_new());
            add_line(img_map_find(all, under->spec->id), child->spec, under->spec);
        }
    }
    return all;
}

static gboolean rests_on_any(const ImgSpec *spec, const ImgList *ids)
{
    img_list_each (ids, id) {
        if (rests_on(spec, id))
            return TRUE;
    }
    return FALSE;
}

/* An image that did not pass on its parent's update now has a say in that, so that the culprits are
 * found. If it fails whatever the parent does, the family's first results stand. */
static void retry_generation(const ImgPlanInputs *inputs, const ImgList *names,
                             const ImgHandover *handover, void *data)
{
    const Batch *whole = data;
    g_autoptr(GPtrArray) again = img_array_new(update_free), places = g_ptr_array_new();
    img_foreach (const ImgUpdate *, first, whole->updates) {
        const ImgSpec *spec = first->spec;
        if (!img_list_has(names, spec->name) || rests_on_any(spec, whole->given_up) ||
            !(img_map_find(whole->dependents, spec->id) || rests_on_any(spec, whole->renewed)))
            continue;
        g_ptr_array_add(again, update_new(inputs->workspace, spec->name, spec->platform));
        g_ptr_array_add(places, &whole->updates->pdata[first_index]);
    }
    run_updates(*whole, inputs, again);
    img_foreach (ImgUpdate *, second, again) {
        gboolean counts =
            second->entry || !second->error || rests_on_any(second->spec, whole->renewed);
        img_list_add(counts ? whole->renewed : whole->given_up, second->spec->id);
        if (!counts)
            continue;
        gpointer *place = places->pdata[second_index];
        again->pdata[second_index] = *place;
        *place = second;
    }
    hand_over(whole->updates, names, handover);
}

/* A child's packages are locked on its parent's, so it cannot stay behind. */
GPtrArray *img_update_all(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                          const ImgList *names, const ImgUpdateRequest *request)
{
    g_autoptr(ImgList) all = img_lineage_with_descendants(inputs->workspace->catalog, names);
    GPtrArray *updates = img_array_new(update_free);
    g_autoptr(ImgList) renewed = img_list_new(), given_up = img_list_new();
    Batch whole = {hosts, task, request, updates, .renewed = renewed, .given_up = given_up};
    img_walk(inputs, all, update_generation, &whole);
    g_autoptr(ImgMap) dependents = list_dependents(updates);
    whole.dependents = dependents;
    if (img_map_size(dependents) > 0)
        img_walk(inputs, all, retry_generation, &whole);
    keep_families_together(updates);
    return updates;
}
