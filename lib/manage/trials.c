#include "manage/trials.h"

#include "pipeline/produce.h"
#include "pipeline/test.h"
#include "recipe/context.h"

enum { CLEANUP_LIMIT_S = 60 };

static void trial_free(ImgTrial *trial)
{
    g_clear_error(&trial->error);
    g_free(trial->tag);
    g_free(trial);
}

ImgTrials img_trials_start(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const char *name, const ImgPlatform *platform)
{
    return (ImgTrials){hosts, task, inputs, name, platform, img_map_new_of(trial_free), 0};
}

static void build_and_check(ImgTrials *trials, const ImgTarget *target, ImgTrial *trial)
{
    ImgHosts *hosts = trials->hosts;
    if (trials->builds++ == 0)
        img_task_say(trials->task, IMG_EVENT_STAGE, "build with all updates");
    else
        img_task_say(trials->task, IMG_EVENT_STAGE, "trial build %u", trials->builds - 1);
    g_autofree char *build = g_strconcat(target->run.key, "-", target->run.stamp, NULL);
    g_autoptr(ImgLocalImage) image =
        img_produce_image(hosts, trials->task, target, NULL, build, &trial->error);
    if (!image) {
        if (img_error_status(trial->error) == IMG_STATUS_FAILED)
            trial->verdict = IMG_VERDICT_FAILED;
        return;
    }
    trial->tag = g_strconcat(IMG_LOCAL, target->spec->name, ":", build, NULL);
    g_autoptr(ImgOutcome) outcome = img_test_image(
        hosts, trials->task,
        &(ImgTestRequest){IMG_BUILD_ENGINE, target->spec->platform, target->spec, image,
                          .final = !img_hosts_test_elsewhere(hosts, trials->platform)});
    trial->verdict = outcome->verdict;
    trial->error = img_error_copy(outcome->error);
}

const ImgTrial *img_trials_run(ImgTrials *trials, const ImgLockEntry *entry, gboolean again)
{
    g_autoptr(ImgTarget) target = img_plan_target(trials->hosts, trials->task, trials->inputs,
                                                  trials->name, entry, IMG_PLAN_RECIPE);
    ImgTrial *trial = again || target->error ? NULL : img_map_find(trials->by_key, target->run.key);
    if (trial)
        return trial;
    trial = g_new0(ImgTrial, 1);
    if (img_target_accept(target, &trial->error))
        build_and_check(trials, target, trial);
    if (trial->error)
        img_task_say(trials->task, IMG_EVENT_OUTPUT, "%s", trial->error->message);
    img_map_put(trials->by_key, target->run.key, trial);
    return trial;
}

void img_trials_finish(ImgTrials *trials, const ImgTrial *kept)
{
    g_autoptr(ImgTask) cleanup = img_task_child(NULL, NULL, CLEANUP_LIMIT_S);
    img_map_each (trials->by_key, pair) {
        const ImgTrial *trial = pair->item;
        ImgEngine *engine =
            trial->tag && trial != kept
                ? img_hosts_engine(trials->hosts, cleanup, IMG_BUILD_ENGINE, trials->platform, NULL)
                : NULL;
        if (engine)
            img_image_remove(engine, cleanup, trial->tag, NULL);
    }
    img_map_free(trials->by_key);
}
