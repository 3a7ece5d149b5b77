/* `matrix`: the jobs of plan/matrix.h, as each scheduler's YAML. */
#include "plan/matrix.h"

#include "commands/call.h"
#include "commands/handlers.h"
#include "commands/result.h"
#include "commands/schedulers.h"
#include "core/release.h"
#include "core/text.h"
#include "core/units.h"

/* Beside its builder's time, an image has parts, checks and a push. */
enum { BESIDE_BUILD_S = 2 * 3600 };

static gboolean check_circleci(const ImgCommand *command, const GPtrArray *jobs, GError **error)
{
    img_foreach (const ImgCiJob *, job, img_text_is(command->format, "circleci") ? jobs : NULL) {
        if (job->is_on_gpu && job->platform && img_text_is(job->platform->architecture, "arm64") &&
            !command->gpu_runner)
            return img_fail(
                error, IMG_ERROR_INVALID,
                "%s needs a GPU on arm64, which CircleCI does not have; name the "
                "resource class of your own runners, as in --gpu-runner ours/gpu-{arch}",
                job->name);
    }
    return TRUE;
}

gboolean img_command_matrix(const ImgCommandCall *call, GError **error)
{
    const ImgCommand *command = call->command;
    if (!command->format)
        return img_fail(error, IMG_ERROR_INVALID,
                        "say for which scheduler: --format github, gitlab, circleci or kubernetes");
    if (command->setup && img_text_is(command->format, "kubernetes"))
        return img_fail(error, IMG_ERROR_INVALID,
                        "--setup is not for Kubernetes: put that into --image");
    const char *releases = img_text_or(command->releases, IMG_RELEASE_DOWNLOADS);
    if (*releases && !img_text_matches("(https?|file)://[\\w.:/%+~-]+", releases))
        return img_fail(error, IMG_ERROR_INVALID,
                        "--releases: expected a plain URL, with no login or query, such as "
                        "https://github.com/OWNER/imgctl/releases/download");
    g_autoptr(ImgList) names = img_call_names(call, error);
    if (!names)
        return FALSE;

    ImgPlanInputs inputs = call->inputs;
    inputs.with_source = command->changed;
    g_autoptr(GPtrArray) plans =
        img_plan_many(call->hosts, call->task, &inputs, names,
                      command->changed ? IMG_PLAN_ACTION : IMG_PLAN_RECIPE);
    json_t *refused = img_json_ensure(call->result, "refused", json_array);
    img_foreach (const ImgPlan *, plan, plans) {
        if (plan->error)
            json_array_append_new(refused, img_result_of_plan(plan));
    }
    img_result_add_statuses(call->result, refused);

    ImgMatrixOptions options = {call->hosts->gpu_policy, command->workdir, NULL};
    if (img_text_is(command->format, "kubernetes"))
        options.gpu_pod = img_text_or(command->gpu_runner, "nvidia.com/gpu");
    g_autoptr(GPtrArray) jobs = img_matrix_jobs(plans, &options);
    json_t *listed = img_json_ensure(call->result, "jobs", json_array);
    img_foreach (const ImgCiJob *, job, jobs) {
        json_t *item = json_pack("{ss ss sb ss* so ss}", "id", job->id, "name", job->name, "gpu",
                                 job->gpu, "after", img_at(job->after, 0), "command",
                                 img_json_from_list(job->command), "script", job->script);
        if (job->after->len > 1)
            json_object_set_new(item, "after_all", img_json_from_list(job->after));
        img_result_set_known(item, "machine", job->machine);
        img_result_set_platform(item, job->platform);
        json_array_append_new(listed, item);
    }
    const ImgSettings *settings = inputs.workspace->settings;
    gint64 seconds = img_units_seconds(command->timeout, settings->build.timeout + BESIDE_BUILD_S);
    ImgCiPlan plan = {jobs,
                      command,
                      MAX((seconds + 59) / 60, 1),
                      settings->signing_key.env,
                      releases,
                      img_count(settings->fleet) > 1};
    if (!check_circleci(command, jobs, error))
        return FALSE;
    if (img_text_is(command->format, "github"))
        json_object_set_new(call->result, "matrices", img_schedulers_write_matrices(&plan));
    g_autofree char *text = img_schedulers_write(command->format, &plan);
    img_json_set(call->result, "text", text);
    return TRUE;
}
