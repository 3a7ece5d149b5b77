/* The verbs that answer a question about names, and change nothing in an engine or a registry. */
#include "commands/call.h"
#include "commands/handlers.h"
#include "commands/result.h"
#include "core/text.h"
#include "core/units.h"
#include "make/render.h"
#include "plan/since.h"
#include "plan/warnings.h"
#include "publish/await.h"

enum { WAIT_LIMIT_S = 2 * 3600 };

gboolean img_command_explain(const ImgCommandCall *call, GError **error)
{
    const ImgWorkspace *workspace = call->inputs.workspace;
    const ImgPlatform *platform = NULL;
    if (!img_inputs_one_platform(&call->inputs, &platform, error))
        return FALSE;
    g_autoptr(ImgSpec) spec =
        img_spec_new_on(workspace, img_command_argument(call->command, 0), platform);
    json_object_update_new(call->result, img_result_of_spec(workspace, spec));
    if (!img_inputs_choose(&call->inputs, spec))
        return img_fail(error, IMG_ERROR_INVALID,
                        "%s is not made for that --platform; see its `platforms`", spec->name);
    img_warnings_say_each(call->task, spec->name, spec->problems);
    return img_spec_accept(spec, error);
}

static void describe(const ImgCommandCall *call, const ImgSpec *spec, const GPtrArray *problems,
                     const ImgTarget *target)
{
    json_object_update_new(call->result, img_result_of_spec(call->inputs.workspace, spec));
    json_object_set_new(call->result, "problems", img_result_of_problems(problems));
    json_object_set_new(call->result, "base", img_result_of_base(target));
    img_warnings_say_each(call->task, spec->name, problems);
}

static ImgPlan *plan_argument(const ImgCommandCall *call, ImgPlanDepth depth)
{
    return img_plan(call->hosts, call->task, &call->inputs, img_command_argument(call->command, 0),
                    depth);
}

gboolean img_command_resolve(const ImgCommandCall *call, GError **error)
{
    const ImgPlatform *platform = NULL;
    if (!img_inputs_one_platform(&call->inputs, &platform, error))
        return FALSE;
    g_autoptr(ImgPlan) plan = plan_argument(call, IMG_PLAN_BASE);
    const ImgTarget *target = img_plan_chosen(&call->inputs, plan, error);
    if (!target)
        return FALSE;
    describe(call, target->spec, target->problems, target);
    if (!img_error_pass_copy(platform ? target->error : plan->error, error))
        return FALSE;
    const char *installer = target->spec->entry->dockerfile ? "Dockerfile" : "component";
    if (img_spec_version(target->spec, "cudnn"))
        img_json_set(call->result, "cudnn_from",
                     target->pins->base->has_cudnn ? "base" : installer);
    return TRUE;
}

gboolean img_command_render(const ImgCommandCall *call, GError **error)
{
    const ImgCommand *command = call->command;
    if (!command->output)
        return img_fail(error, IMG_ERROR_INVALID, "say where to write: -o DIR");
    const ImgPlatform *platform = NULL;
    if (!img_inputs_one_platform(&call->inputs, &platform, error))
        return FALSE;
    g_auto(ImgRendered) rendered = {0};
    gboolean written =
        img_render(call->hosts, call->task, &call->inputs, img_command_argument(command, 0),
                   command->output, &rendered, error);
    const ImgTarget *target = rendered.target;
    if (!target)
        return written;
    describe(call, target->spec, target->problems, target);
    if (!target->error)
        img_json_set(call->result, "key", target->run.key);
    if (rendered.command) {
        img_json_set(call->result, "command", rendered.command);
        json_object_set_new(call->result, "arguments",
                            img_json_from_map(target->recipe->arguments));
    }
    return written;
}

gboolean img_command_ref(const ImgCommandCall *call, GError **error)
{
    img_json_set(call->result, "ref", NULL);
    g_autoptr(ImgPlan) plan = plan_argument(call, IMG_PLAN_CONFIRMED);
    describe(call, plan->spec, plan->problems,
             img_plan_has_index(plan) ? NULL : plan->targets->pdata[0]);
    if (!plan->error)
        img_json_set(call->result, "key", plan->run.key);
    img_result_set_known(call->result, "source_hash", img_text_or(plan->run.source, NULL));
    const ImgCommand *command = call->command;
    ImgAwaitRequest request = {command->candidate || command->checked, command->wait,
                               img_units_seconds(command->timeout, WAIT_LIMIT_S), command->checked};
    g_autofree char *held = NULL;
    g_autoptr(ImgArtifact) artifact =
        img_await_build(call->hosts, call->task, &call->inputs, plan, &request, &held, error);
    if (!artifact)
        return FALSE;
    img_result_set_artifact(call->result, artifact);
    img_result_set_known(call->result, "held", held);
    if (!held) /* Another release may have built it, under a key of its own. */
        img_json_setf(call->result, "key", "%.*s", IMG_KEY_LENGTH, artifact->build);
    return TRUE;
}

gboolean img_command_list(const ImgCommandCall *call, GError **error)
{
    const ImgWorkspace *workspace = call->inputs.workspace;
    json_t *images = img_json_ensure(call->result, "images", json_array);
    g_autoptr(ImgList) names = img_call_names(call, error);
    if (!names)
        return FALSE;
    img_list_each (names, name) {
        if (!img_catalog_require(workspace->catalog, name, error))
            return FALSE;
        g_autoptr(ImgSpec) spec = img_spec_new(workspace, name);
        json_array_append_new(images, img_result_of_spec(workspace, spec));
    }
    return TRUE;
}

static gboolean plan_since(const ImgCommandCall *call, const ImgList *names, json_t *images,
                           ImgWarnings *warnings, GError **error)
{
    g_autoptr(GPtrArray) plans =
        img_plan_many(call->hosts, call->task, &call->inputs, names, IMG_PLAN_RECIPE);
    g_autoptr(GPtrArray) all =
        img_since_find(call->hosts, call->task, &call->inputs, call->command->since, plans, error);
    if (!all)
        return FALSE;
    img_foreach (const ImgAffected *, affected, all) {
        img_warnings_add(warnings, affected->plan->spec->name, affected->plan->problems);
        json_t *image = img_result_of_plan(affected->plan);
        img_json_set(image, "action", img_action_name(affected->action));
        img_json_set(image, "reason", affected->reason);
        json_array_append_new(images, image);
    }
    return TRUE;
}

/* All that is kept of a plan. A large catalog's plans would take several times the memory. */
typedef struct {
    json_t *result;
    GPtrArray *problems;
} Planned;

static void keep_result(ImgPlan *plan, gsize index, void *all)
{
    ((Planned *)all)[index] = (Planned){img_result_of_plan(plan), g_ptr_array_ref(plan->problems)};
    img_plan_free(plan);
}

static void plan_now(const ImgCommandCall *call, const ImgList *names, json_t *images,
                     ImgWarnings *warnings)
{
    ImgPlanDepth depth = img_destination_is_set(call->inputs.workspace->settings) ? IMG_PLAN_ACTION
                                                                                  : IMG_PLAN_RECIPE;
    g_autofree Planned *all = g_new0(Planned, names->len);
    img_plan_each(call->hosts, call->task, &call->inputs, names, depth, keep_result, all);
    img_list_each (names, name) {
        img_warnings_add(warnings, name, all[name_index].problems);
        img_array_free(all[name_index].problems);
        json_array_append_new(images, all[name_index].result);
    }
}

gboolean img_command_plan(const ImgCommandCall *call, GError **error)
{
    json_t *images = img_json_ensure(call->result, "images", json_array);
    g_autoptr(ImgList) names = img_call_names(call, error);
    if (!names)
        return FALSE;
    g_autoptr(ImgWarnings) warnings = img_warnings_new();
    if (!call->command->since)
        plan_now(call, names, images, warnings);
    else if (!plan_since(call, names, images, warnings, error))
        return FALSE;
    img_warnings_say(warnings, call->task);
    img_result_add_statuses(call->result, images);
    return TRUE;
}
