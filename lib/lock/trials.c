#include "lock/trials.h"

enum { CLEANUP_LIMIT_S = 60 };

static ImgProof *make_and_prove(ImgTrials *trials, const ImgTarget *target)
{
    if (target->error)
        return img_proof_of_error(g_error_copy(target->error));
    if (trials->builds++ == 0)
        img_task_say(trials->task, IMG_EVENT_STAGE, "build with all updates");
    else
        img_task_say(trials->task, IMG_EVENT_STAGE, "trial build %u", trials->builds - 1);
    g_autoptr(ImgImage) image = img_make(trials->hosts, trials->task, target, (ImgMakeOptions){0});
    ImgProveOptions options = {.is_final =
                                   !img_hosts_test_elsewhere(trials->hosts, trials->platform)};
    return img_prove(trials->hosts, trials->task, image, options);
}

const ImgProof *img_trials_run(ImgTrials *trials, const ImgLockEntry *entry, gboolean again)
{
    g_autoptr(ImgTarget) target = img_plan_target(trials->hosts, trials->task, trials->inputs,
                                                  trials->id, entry, IMG_PLAN_RECIPE);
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

void img_trials_remove(const ImgTrials *trials, const ImgProof *kept)
{
    g_autoptr(ImgTask) cleanup = img_task_child(NULL, NULL, CLEANUP_LIMIT_S);
    img_map_each (trials->proofs, trial) {
        const ImgProof *proof = trial->item;
        if (proof == kept || !proof->outcome)
            continue;
        ImgEngine *engine =
            img_hosts_engine(trials->hosts, cleanup, IMG_BUILD_ENGINE, trials->platform, NULL);
        if (engine)
            img_image_remove(engine, cleanup, trial->key, NULL);
    }
}
