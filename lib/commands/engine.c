/* The verbs that work in an engine. */
#include "commands/built.h"
#include "commands/call.h"
#include "commands/handlers.h"
#include "commands/reproduce.h"
#include "commands/result.h"
#include "core/text.h"
#include "core/units.h"
#include "evidence/cyclonedx.h"
#include "make/prune.h"
#include "prove/examine.h"
#include "prove/inventory.h"
#include "publish/doctor.h"
#include "published/signer.h"

enum { PRUNE_MIN_AGE_S = 3600 };

static gboolean check_machines(const ImgCommandCall *call, GError **error)
{
    const ImgCommand *command = call->command;
    if (!command->push && (command->machine || command->gpu_pod || command->candidate))
        return img_fail(error, IMG_ERROR_INVALID,
                        "--machine, --gpu-pod and --candidate need --push: other machines get an "
                        "image from the registry");
    img_list_each (command->machine, name) {
        const ImgMachine *machine =
            img_machines_find(call->inputs.workspace->settings->fleet, name);
        if (!machine)
            return img_fail(error, IMG_ERROR_INVALID,
                            "the catalog's fleet has no machine named '%s'", name);
        if (!machine->gate)
            return img_fail(error, IMG_ERROR_INVALID,
                            "'%s' has `gate: false`, so nothing is tested on it", name);
    }
    return TRUE;
}

gboolean img_command_build(const ImgCommandCall *call, GError **error)
{
    img_json_ensure(call->result, "images", json_array);
    g_autoptr(ImgList) names = check_machines(call, error) ? img_call_names(call, error) : NULL;
    if (!names)
        return FALSE;
    const ImgCommand *command = call->command;
    if (command->push && !img_signer_key(call->hosts, call->task, NULL, error))
        return FALSE;
    ImgBuildOptions options = {command->push, command->no_promote, command->no_build,
                               command->inventory};
    g_autoptr(GPtrArray) builds =
        img_build_all(call->hosts, call->task, &call->inputs, names, &options);
    img_built_add_all(call->result, builds, call);
    img_json_each (command->inventory ? NULL : json_object_get(call->result, "images"), image)
        json_object_del(image, "packages");
    if (names->len > 0 && builds->len == 0)
        return img_fail(error, IMG_ERROR_INVALID,
                        "no such image is made for that --platform; see its `platforms`");
    return TRUE;
}

static void warn_of_name(json_t *result, const char *name)
{
    json_t *check = json_pack("{ss ss s[]}", "id", "name", "status",
                              img_check_status_name(IMG_CHECK_WARNED), "findings");
    img_json_setf(check, "detail",
                  "this workspace cannot read the image's name, %s, so no version was compared "
                  "with it. Fix: run this in the image's workspace, or give --as NAME",
                  name);
    json_array_append_new(json_object_get(result, "checks"), check);
}

gboolean img_command_test(const ImgCommandCall *call, GError **error)
{
    const char *reference = img_command_argument(call->command, 0);
    g_auto(ImgExamination) examination = {0};
    ImgExamineRequest request = {reference, call->command->as, call->command->only,
                                 call->command->against};
    gboolean passed =
        img_examine(call->hosts, call->task, &call->inputs, &request, &examination, error);

    json_t *result = call->result;
    json_object_update_new(
        result, json_pack("{so sn s[]}", "image", img_json_string(reference), "verdict", "checks"));
    if (!img_text_is(examination.source, reference))
        img_result_set_known(result, "ref", examination.source);
    if (!examination.outcome)
        return passed;
    img_json_set(result, "name", examination.spec->name);
    img_result_set_known(result, "id", examination.image->id);
    img_result_set_known(result, "log", examination.log);
    if (img_count(examination.spec->platforms) > 1)
        img_result_set_platform(result, examination.spec->platform);
    img_result_set_outcome(result, examination.outcome);
    g_autofree char *reproduce = img_reproduce_test(call->command, &examination);
    img_result_set_known(result, "reproduce", reproduce);
    if (examination.unread_name)
        warn_of_name(result, examination.unread_name);
    return passed;
}

gboolean img_command_inventory(const ImgCommandCall *call, GError **error)
{
    const char *reference = img_command_argument(call->command, 0);
    const ImgLocalImage *image = NULL;
    const ImgPlatform *platform = NULL;
    if (!img_inputs_one_platform(&call->inputs, &platform, error))
        return FALSE;
    g_autofree char *source = img_examine_source(call->hosts, call->task, &call->inputs,
                                                 IMG_BUILD_ENGINE, reference, error);
    if (!source)
        return FALSE;
    g_autoptr(GPtrArray) packages =
        img_inventory_list(call->hosts, call->task, source, platform, &image, error);
    if (!packages)
        return FALSE;
    json_object_set_new(call->result, "document",
                        img_cyclonedx_write(packages, reference, image->id));
    return TRUE;
}

gboolean img_command_diff(const ImgCommandCall *call, GError **error)
{
    g_autoptr(GPtrArray) changes = img_inventory_diff(
        call->hosts, call->task, &call->inputs, img_command_argument(call->command, 0),
        img_command_argument(call->command, 1), error);
    if (!changes)
        return FALSE;
    json_object_set_new(call->result, "changes", img_result_of_changes(changes));
    return TRUE;
}

gboolean img_command_prune(const ImgCommandCall *call, GError **error)
{
    ImgPruneRequest request = {img_units_seconds(call->command->min_age, PRUNE_MIN_AGE_S),
                               call->command->dry_run};
    g_autoptr(ImgList) removed = img_list_new();
    gint64 freed = 0;
    gboolean pruned =
        img_prune(call->hosts, call->task, &call->inputs, &request, removed, &freed, error);
    json_object_set_new(call->result, "cache_freed", json_integer(freed));
    json_object_set_new(call->result, "removed", img_json_from_list(removed));
    json_object_set_new(call->result, "dry_run", json_boolean(request.dry_run));
    return pruned;
}

gboolean img_command_doctor(const ImgCommandCall *call, G_GNUC_UNUSED GError **error)
{
    json_t *checks = img_json_ensure(call->result, "checks", json_array);
    g_autoptr(GPtrArray) items = img_doctor(call->hosts, call->task);
    img_foreach (const ImgDoctorItem *, item, items) {
        json_array_append_new(checks, json_pack("{ss ss so}", "id", item->id, "status",
                                                img_check_status_name(item->status), "detail",
                                                img_json_string(item->detail)));
        if (item->status == IMG_CHECK_FAILED)
            img_result_add_status(call->result, IMG_STATUS_UNAVAILABLE);
    }
    return TRUE;
}
