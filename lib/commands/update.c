/* The verb `update`. */
#include "lock/update.h"
#include "commands/audit.h"
#include "commands/call.h"
#include "commands/handlers.h"
#include "commands/memory.h"
#include "commands/result.h"
#include "config/lockmerge.h"
#include "core/text.h"
#include "lock/mends.h"
#include "lock/report.h"

static void set_mends(json_t *result, const ImgUpdate *update)
{
    g_autoptr(ImgList) mended = img_update_list_mended(update);
    json_object_set_new(result, "mended", img_json_from_list(mended));
    json_t *rows = img_json_ensure(result, "unmended", json_array);
    img_foreach (const ImgMend *, mend, update->mends) {
        if (!mend->obstacle || !mend->left)
            continue;
        json_array_append_new(rows,
                              json_pack("{ss ss so so}", "package", mend->name, "version",
                                        mend->version, "advisories", img_json_from_list(mend->left),
                                        "reason", img_json_string(mend->obstacle)));
        img_result_add_status(result, IMG_STATUS_FAILED);
    }
}

static json_t *result_of_update(const ImgUpdate *update)
{
    static const char *const states[] = {[IMG_UPDATE_CURRENT] = "current",
                                         [IMG_UPDATE_PENDING] = "pending",
                                         [IMG_UPDATE_WHOLE] = "updated",
                                         [IMG_UPDATE_PARTIAL] = "partial",
                                         [IMG_UPDATE_FAILED] = "failed"};
    gboolean has_culprits = update->culprits->len > 0;
    json_t *result =
        json_pack("{ss ss si sb si s[] s[]}", "name", update->spec->name, "state",
                  states[update->state], "status", has_culprits ? IMG_STATUS_FAILED : IMG_STATUS_OK,
                  "flaky", update->flaky, "trials", update->trials, "changes", "culprits");
    img_json_set(result, "verdict",
                 update->flaky && !has_culprits ? "flaky" : img_verdict_name(update->verdict));
    if (update->spec->platforms->len > 1)
        img_result_set_platform(result, update->spec->platform);
    img_result_add_changes(json_object_get(result, "changes"), update->changes, 0);
    img_foreach (const GPtrArray *, group, update->culprits)
        img_result_add_changes(json_object_get(result, "culprits"), group, group_index + 1);
    g_autofree char *summary = img_update_summarise(update);
    img_json_set(result, "summary", summary);
    g_autoptr(ImgList) left = img_map_keys(update->left);
    if (left->len > 0)
        json_object_set_new(result, "left_alone", img_json_from_list(left));
    if (update->is_narrow)
        set_mends(result, update);
    img_result_set_known(result, "failure", update->failure);
    img_result_set_known(result, "log", update->log);
    img_result_set_error(result, update->error);
    return result;
}

/* An image that could not be solved may be the one that has it. */
static gboolean require_found(const ImgList *packages, const GPtrArray *updates, GError **error)
{
    img_list_each (packages, name) {
        gboolean may_be_there = FALSE;
        img_foreach (const ImgUpdate *, update, updates)
            may_be_there |= update->error || img_list_has(update->found, name);
        if (!may_be_there)
            return img_fail(error, IMG_ERROR_INVALID,
                            "no lock or published build of these images has a package '%s', so "
                            "nothing was changed; see 'imgctl find'",
                            name);
    }
    return TRUE;
}

ImgLock *img_command_find_updates(const ImgCommandCall *call, ImgMap *broken, GError **error)
{
    const ImgCommand *command = call->command;
    ImgUpdateRequest request = {command->dry_run, command->security, command->package, broken};
    json_t *images = img_json_ensure(call->result, "images", json_array);
    g_autoptr(ImgList) names = img_call_names(call, error);
    if (!names)
        return NULL;
    img_list_each (names, name) {
        if (!img_catalog_require(call->inputs.workspace->catalog, name, error))
            return NULL;
    }

    if (img_update_is_narrow(&request) && !call->inputs.workspace->settings->pin_packages)
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "only locked packages can be moved one by one; set `pin_packages: "
                             "true` in the catalog, and run 'imgctl lock'");

    g_autoptr(GPtrArray) updates =
        img_update_all(call->hosts, call->task, &call->inputs, names, &request);
    if (!require_found(request.packages, updates, error))
        return NULL;
    ImgLock *updated = img_lock_new();
    img_foreach (const ImgUpdate *, update, updates) {
        json_array_append_new(images, result_of_update(update));
        img_list_each (broken ? update->broken : NULL, breakage)
            img_memory_note(broken, breakage);
        if (update->entry)
            img_map_put(updated, update->spec->id, img_lock_entry_copy(update->entry));
    }
    img_result_add_statuses(call->result, images);
    g_autofree char *report = img_update_write_report(updates);
    img_json_set(call->result, "report", report);
    if (request.security)
        img_result_set_databases(call->result, call->hosts->databases);
    return updated;
}

gboolean img_command_update(const ImgCommandCall *call, GError **error)
{
    const char *home = call->inputs.workspace->home;
    if (!home)
        return img_fail(
            error, IMG_ERROR_INVALID,
            "there is no workspace here to keep a lock in; start one with 'imgctl init'");
    g_autoptr(ImgLock) updated = img_command_find_updates(call, NULL, error);
    if (!updated || img_map_size(updated) == 0)
        return updated != NULL;

    /* What has passed is saved even after Ctrl-C. */
    g_autoptr(ImgLock) lock = img_lock_copy(call->inputs.lock);
    img_map_each (updated, entry)
        img_map_put(lock, entry->key, img_lock_entry_copy(entry->item));
    return img_lock_save_changes(call->inputs.lock, lock, home, error);
}
