#include "lock/dependents.h"

typedef struct {
    ImgSpec *spec;
    ImgTrials trials;
    ImgProof *last;
} Dependent;

struct ImgDependents {
    const ImgTrials *under;
    ImgPlanInputs inputs; /* Its lock is the one that is being tried. */
    GPtrArray *all;       /* Of Dependent. */
};

static void dependent_free(Dependent *dependent)
{
    img_trials_end(&dependent->trials, dependent->last);
    img_proof_unref(dependent->last);
    img_spec_free(dependent->spec);
    g_free(dependent);
}

ImgDependents *img_dependents_new(const ImgTrials *under, const ImgList *ids)
{
    ImgDependents *dependents =
        img_new(ImgDependents, under, *under->inputs, img_array_new(dependent_free));
    img_list_each (ids, id) {
        ImgSpec *spec = img_spec_new_by_id(under->inputs->workspace, id);
        g_ptr_array_add(dependents->all, img_new(Dependent, spec,
                                                 .trials = {under->hosts, under->task,
                                                            &dependents->inputs, .spec = spec}));
    }
    return dependents;
}

static gboolean try_one(Dependent *dependent, ImgLock *lock, gboolean again, GError **error)
{
    const char *id = dependent->spec->id;
    ImgLockEntry *entry = img_trials_solve(&dependent->trials, img_map_find(lock, id), TRUE, error);
    if (!entry)
        return FALSE;
    img_map_put(lock, id, entry);
    img_proof_unref(dependent->last);
    dependent->last = img_proof_ref(img_trials_run(&dependent->trials, entry, again));
    return img_error_pass_copy(dependent->last->error, error);
}

gboolean img_dependents_try(ImgDependents *dependents, const ImgLockEntry *entry, gboolean again,
                            GError **error)
{
    if (dependents->all->len == 0)
        return TRUE;
    g_autoptr(ImgLock) lock = img_lock_copy(dependents->under->inputs->lock);
    img_map_put(lock, dependents->under->spec->id, img_lock_entry_copy(entry));
    dependents->inputs.lock = lock;
    img_foreach (Dependent *, dependent, dependents->all) {
        g_autoptr(GError) cause = NULL;
        if (try_one(dependent, lock, again, &cause))
            continue;
        if (img_error_status(cause) > IMG_STATUS_WRONG)
            return img_pass_on(error, cause);
        return img_fail(error, IMG_ERROR_FAILED, "%s, on top of it: %s", dependent->spec->title,
                        cause->message);
    }
    return TRUE;
}

void img_dependents_free(ImgDependents *dependents)
{
    img_array_free(dependents->all);
    g_free(dependents);
}
