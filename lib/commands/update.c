/* The verb `update`. */
#include "commands/call.h"
#include "commands/changelog.h"
#include "commands/handlers.h"
#include "commands/result.h"
#include "config/lockmerge.h"

static json_t *result_of_update(const ImgUpdate *update)
{
    static const char *const states[] = {[IMG_UPDATE_CURRENT] = "current",
                                         [IMG_UPDATE_PENDING] = "pending",
                                         [IMG_UPDATE_WHOLE] = "updated",
                                         [IMG_UPDATE_PARTIAL] = "partial",
                                         [IMG_UPDATE_FAILED] = "failed"};
    gboolean has_culprits = update->culprits->len > 0;
    json_t *result =
        json_pack("{ss ss si sb si s[] s[]}", "name", update->name, "state", states[update->state],
                  "status", has_culprits ? IMG_STATUS_FAILED : IMG_STATUS_OK, "flaky",
                  update->flaky, "trials", update->trials, "changes", "culprits");
    img_json_set(result, "verdict",
                 update->flaky && !has_culprits ? "flaky" : img_verdict_name(update->verdict));
    if (update->in_index)
        img_result_set_platform(result, update->platform);
    img_result_add_changes(json_object_get(result, "changes"), update->changes, 0);
    img_foreach (const GPtrArray *, group, update->culprits)
        img_result_add_changes(json_object_get(result, "culprits"), group, group_index + 1);
    g_autofree char *summary = img_changelog_summarise(update);
    img_json_set(result, "summary", summary);
    img_result_set_known(result, "failure", update->failure);
    img_result_set_known(result, "log", update->log);
    img_result_set_error(result, update->error);
    return result;
}

ImgLock *img_command_find_updates(const ImgCommandCall *call, GError **error)
{
    json_t *images = img_json_ensure(call->result, "images", json_array);
    g_autoptr(ImgList) names = img_call_names(call, error);
    if (!names)
        return NULL;
    img_list_each (names, name) {
        if (!img_catalog_require(call->inputs.workspace->catalog, name, error))
            return NULL;
    }

    g_autoptr(GPtrArray) updates =
        img_update_all(call->hosts, call->task, &call->inputs, names, call->command->dry_run);
    ImgLock *updated = img_lock_new();
    img_foreach (const ImgUpdate *, update, updates) {
        json_array_append_new(images, result_of_update(update));
        if (update->entry)
            img_map_put(updated, update->id, img_lock_entry_copy(update->entry));
    }
    img_result_add_statuses(call->result, images);
    g_autofree char *report = img_changelog_write(updates);
    img_json_set(call->result, "report", report);
    return updated;
}

gboolean img_command_update(const ImgCommandCall *call, GError **error)
{
    const char *home = call->inputs.workspace->home;
    if (!home)
        return img_fail(
            error, IMG_ERROR_INVALID,
            "there is no workspace here to keep a lock in; start one with 'imgctl init'");
    g_autoptr(ImgLock) updated = img_command_find_updates(call, error);
    if (!updated || img_map_size(updated) == 0)
        return updated != NULL;

    /* What has passed is saved even after Ctrl-C. */
    g_autoptr(ImgLock) lock = img_lock_copy(call->inputs.lock);
    img_map_each (updated, entry)
        img_map_put(lock, entry->key, img_lock_entry_copy(entry->item));
    return img_lock_save_changes(call->inputs.lock, lock, home, error);
}
