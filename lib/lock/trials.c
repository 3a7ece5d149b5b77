#include "lock/trials.h"

#include "evidence/attestations.h"
#include "lock/solve.h"
#include "prove/inventory.h"

enum { CLEANUP_LIMIT_S = 60 };

ImgTarget *img_trials_plan(const ImgTrials *trials, const ImgLockEntry *entry, ImgPlanDepth depth)
{
    return img_plan_target(trials->hosts, trials->task, trials->inputs, trials->spec->id, entry,
                           depth);
}

ImgLockEntry *img_trials_solve(const ImgTrials *trials, const ImgLockEntry *locked,
                               gboolean dry_run, GError **error)
{
    g_autoptr(ImgTarget) target = img_trials_plan(trials, locked, IMG_PLAN_UNSOLVED);
    if (!img_error_pass_copy(target->error, error))
        return NULL;
    return img_solve(
        trials->hosts, trials->task, trials->inputs,
        &(ImgSolveRequest){trials->spec->id, target->pins, .earlier = locked, .dry_run = dry_run},
        error);
}

static ImgProof *make_and_prove(ImgTrials *trials, const ImgTarget *target)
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

const ImgProof *img_trials_run(ImgTrials *trials, const ImgLockEntry *entry, gboolean again)
{
    g_autoptr(ImgTarget) target = img_trials_plan(trials, entry, IMG_PLAN_RECIPE);
    g_autofree char *tag = img_target_local_tag(target);
    ImgProof *proof = again || target->error ? NULL : img_map_find(trials->proofs, tag);
    if (proof)
        return proof;
    proof = make_and_prove(trials, target);
    if (proof->error)
        img_task_say(trials->task, IMG_EVENT_OUTPUT, "%s", proof->error->message);
    if (!trials->proofs)
        trials->proofs = img_map_new_of(img_proof_unref);
    img_map_put(trials->proofs, tag, proof);
    return proof;
}

static void remove_image(const ImgTrials *trials, const char *tag)
{
    g_autoptr(ImgTask) cleanup = img_task_child(NULL, NULL, CLEANUP_LIMIT_S);
    ImgEngine *engine =
        img_hosts_engine(trials->hosts, cleanup, IMG_BUILD_ENGINE, trials->spec->platform, NULL);
    if (engine)
        img_image_remove(engine, cleanup, tag);
}

GPtrArray *img_trials_read_published(const ImgTrials *trials, const ImgTarget *target)
{
    if (!img_destination_is_set(trials->hosts->workspace->settings))
        return NULL;
    g_autoptr(ImgPublished) published =
        img_published_find(trials->hosts, trials->task, trials->spec->name, NULL);
    const ImgBuild *build =
        published ? img_ledger_newest(published->ledger, target->recipe->key) : NULL;
    g_autofree char *digest = NULL;
    if (build)
        img_published_ask(published->registry, trials->task, published->destination, build->tag,
                          &digest, NULL);
    g_autoptr(GPtrArray) packages = NULL;
    if (digest)
        img_attestations_read_packages(&(ImgSubject){published->registry, trials->task,
                                                     published->destination->repository, digest},
                                       &packages, NULL);
    return packages && !img_packages_lack_sources(packages) ? g_steal_pointer(&packages) : NULL;
}

GPtrArray *img_trials_list_packages(const ImgTrials *trials, const ImgTarget *target,
                                    GError **error)
{
    GPtrArray *packages = img_trials_read_published(trials, target);
    if (packages)
        return packages;
    img_task_say(trials->task, IMG_EVENT_STAGE, "build as it is locked, to list its packages");
    g_autoptr(ImgImage) image = img_make(trials->hosts, trials->task, target, (ImgMakeOptions){0});
    if (!img_error_pass_copy(image->error, error))
        return NULL;
    packages = img_inventory_of_local(trials->hosts, trials->task, image->local,
                                      trials->spec->platform, error);
    g_autofree char *tag = img_target_local_tag(target);
    remove_image(trials, tag);
    return packages;
}

void img_trials_end(ImgTrials *trials, const ImgProof *kept)
{
    img_map_each (trials->proofs, trial) {
        const ImgProof *proof = trial->item;
        if (proof != kept && proof->outcome)
            remove_image(trials, trial->key);
    }
    img_map_free(trials->proofs);
    img_baseline_free(trials->baseline);
}
