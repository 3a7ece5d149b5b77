/* The verbs that work on what is published. */
#include "commands/call.h"
#include "commands/handlers.h"
#include "commands/result.h"
#include "core/text.h"
#include "core/units.h"
#include "publish/gc.h"
#include "publish/rollback.h"

ImgSyncRequest img_command_sync_request(const ImgCommandCall *call)
{
    const ImgCommand *command = call->command;
    return (ImgSyncRequest){.first = img_command_argument(command, 0),
                            .second = img_command_argument(command, 1),
                            .filter = {.tags = command->tag,
                                       .exclude = command->exclude,
                                       .regex = command->regex,
                                       .versions = command->versions,
                                       .platforms = command->platform,
                                       .referrers = !command->no_referrers},
                            .without = command->without,
                            .folder = command->cwd,
                            .dry_run = command->dry_run,
                            .check = command->check,
                            .lock = call->inputs.lock};
}

gboolean img_command_sync(const ImgCommandCall *call, GError **error)
{
    ImgSyncRequest request = img_command_sync_request(call);
    g_autoptr(ImgSyncResult) synced = NULL;
    gboolean done = img_sync_request_run(call->hosts, call->task, &request, &synced, error);
    if (!synced) {
        json_object_update_new(call->result,
                               json_pack("{si si si}", "copied", 0, "unchanged", 0, "failed", 0));
        return done;
    }
    json_object_update_new(call->result, img_result_of_sync(synced));
    if (request.check && synced->counts[IMG_SYNC_PENDING] > 0 && synced->status == IMG_STATUS_OK)
        img_result_add_status(call->result, IMG_STATUS_FAILED);
    return done;
}

static void set_rolled_back(json_t *result, const ImgRolledBack *done)
{
    img_json_set(result, "name", done->name);
    img_json_set(result, "key", img_text_or(done->key, NULL));
    img_json_set(result, "held", done->held);
    if (done->latest)
        img_result_set_artifact(result, done->latest);
    img_result_set_error(result, done->error);
}

/* A child with nothing to go back to is no failure of the command, which would go further back if
 * it were run again. */
gboolean img_command_rollback(const ImgCommandCall *call, GError **error)
{
    const ImgCommand *command = call->command;
    g_autofree char *name = img_catalog_fold(img_command_argument(command, 0));
    g_autoptr(ImgRolledBack) done =
        img_rollback(call->hosts, call->task, &call->inputs,
                     &(ImgRollbackRequest){name, command->to, command->allow_unsigned}, error);
    if (!done)
        return FALSE;
    set_rolled_back(call->result, done);
    json_object_set_new(call->result, "suspects", img_json_from_list(done->suspects));
    img_result_set_known(call->result, "advice", done->advice);
    json_t *descendants = img_json_ensure(call->result, "descendants", json_array);
    img_foreach (const ImgRolledBack *, descendant, done->descendants) {
        json_t *item = json_object();
        set_rolled_back(item, descendant);
        json_array_append_new(descendants, item);
        if (!descendant->error)
            continue;
        gboolean is_stuck = img_error_is(descendant->error, IMG_ERROR_FAILED);
        img_task_say(call->task, IMG_EVENT_NOTE,
                     "warning: %s is failing, since it could not go back with its parent: %s; %s",
                     descendant->name, descendant->error->message,
                     is_stuck ? "'imgctl build --push' builds it on the earlier parent"
                              : "run the rollback again to finish it");
        if (!is_stuck)
            img_result_add_status(call->result, img_error_status(descendant->error));
    }
    return TRUE;
}

static json_t *result_of_collected(const ImgCollectedBuild *build)
{
    const ImgFate *fate = build->fate;
    const char *deletion = build->deleted ? "deleted" : "delete";
    return json_pack("{ss ss ss so so ss}", "repository", build->repository, "build", fate->tag,
                     "digest", fate->digest, "tags", img_json_from_list(fate->tags), "kept",
                     img_json_string(fate->kept), "action", fate->kept ? "keep" : deletion);
}

gboolean img_command_gc(const ImgCommandCall *call, GError **error)
{
    json_t *builds = img_json_ensure(call->result, "builds", json_array);
    g_autoptr(ImgList) names = img_call_names(call, error);
    if (!names)
        return FALSE;

    const ImgCommand *command = call->command;
    const ImgSettings *settings = call->inputs.workspace->settings;
    ImgGcRequest request = {.names = names,
                            .with_parts = img_count(command->arguments) == 0,
                            .keep = command->keep > 0 ? command->keep : settings->gc.keep,
                            .min_age = img_units_seconds(command->min_age, settings->gc.min_age),
                            .apply = command->apply};
    g_auto(ImgCollected) collected = {0};
    gboolean done = img_gc(call->hosts, call->task, &call->inputs, &request, &collected, error);
    img_foreach (const ImgCollectedBuild *, build, collected.builds)
        json_array_append_new(builds, result_of_collected(build));
    json_object_set_new(call->result, "kits", img_json_from_list(collected.kits));
    json_object_set_new(call->result, "applied", json_boolean(command->apply));
    if (img_count(collected.warnings) > 0)
        json_object_set_new(call->result, "warnings", img_json_from_list(collected.warnings));
    return done;
}
