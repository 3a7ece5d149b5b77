/* `matrix`: the jobs of manage/matrix.h, as each scheduler's YAML. */
#include "manage/matrix.h"

#include "commands/call.h"
#include "commands/emit.h"
#include "commands/handlers.h"
#include "commands/result.h"
#include "core/text.h"

#define IDLE "echo Nothing to build"

static const char *arch_of(const ImgCiJob *job)
{
    return job->platform ? job->platform->architecture : "amd64";
}

static gboolean is_on_arm(const ImgCiJob *job)
{
    return img_text_is(arch_of(job), "arm64");
}

static json_t *runner(const ImgCommand *command, const ImgCiJob *job, const char *plain,
                      const char *with_gpu)
{
    g_autoptr(GString) text = g_string_new(job->gpu ? img_text_or(command->gpu_runner, with_gpu)
                                                    : img_text_or(command->runner, plain));
    g_string_replace(text, "{arch}", arch_of(job), 0);
    return img_json_string(text->str);
}

/* Takes @text. */
static json_t *labels(json_t *text)
{
    g_autoptr(json_t) taken = text;
    g_autoptr(ImgList) words = img_list_split(json_string_value(taken), ",");
    return img_json_from_list(words);
}

/* GitHub gives its own runners these. A build without its label is emulated. */
static const char *github_gpu_labels(const ImgCiJob *job)
{
    if (is_on_arm(job))
        return "self-hosted,gpu,ARM64";
    return job->platform && img_text_is(arch_of(job), "amd64") ? "self-hosted,gpu,X64"
                                                               : "self-hosted,gpu";
}

static json_t *for_github(const GPtrArray *jobs, const ImgCommand *command)
{
    json_t *all = json_object();
    img_foreach (const ImgCiJob *, job, jobs)
        json_object_set_new(
            all, job->id,
            json_pack("{ss++++ so ss* s[{ss} {ss}]}", "name", job->gpu ? "test" : "build", " ",
                      job->name, job->platform ? " on " : "", job->platform ? arch_of(job) : "",
                      "runs-on",
                      labels(runner(command, job, "self-hosted", github_gpu_labels(job))), "needs",
                      job->after, "steps", "uses", "actions/checkout@v4", "run", job->script));
    if (jobs->len == 0)
        json_object_set_new(
            all, "idle",
            json_pack("{ss s[{ss}]}", "runs-on", "ubuntu-latest", "steps", "run", IDLE));
    return json_pack("[{ss s{s{s[s]} s{}} so}]", "name", "images", "on", "push", "branches", "main",
                     "workflow_dispatch", "jobs", all);
}

static json_t *for_gitlab(const GPtrArray *jobs, const ImgCommand *command)
{
    json_t *all = json_object();
    img_foreach (const ImgCiJob *, job, jobs)
        json_object_set_new(
            all, job->id,
            json_pack("{ss ss* so s[s*] s[s]}", "stage", job->gpu ? "test" : "build", "image",
                      command->image, "tags",
                      labels(runner(command, job, "docker", is_on_arm(job) ? "gpu,arm64" : "gpu")),
                      "needs", job->after, "script", job->script));
    if (jobs->len == 0)
        json_object_set_new(all, "idle", json_pack("{s[s]}", "script", IDLE));
    return json_pack("[o]", all);
}

static json_t *for_circleci(const GPtrArray *jobs, const ImgCommand *command)
{
    json_t *all = json_object(), *order = json_array();
    img_foreach (const ImgCiJob *, job, jobs) {
        json_object_set_new(all, job->id,
                            json_pack("{s{ss} so s[s {ss}]}", "machine", "image",
                                      job->gpu ? "linux-cuda-12:default" : "ubuntu-2204:current",
                                      "resource_class",
                                      runner(command, job, is_on_arm(job) ? "arm.large" : "large",
                                             "gpu.nvidia.medium"),
                                      "steps", "checkout", "run", job->script));
        if (job->after)
            json_array_append_new(order, json_pack("{s{s[s]}}", job->id, "requires", job->after));
        else
            img_json_add(order, job->id);
    }
    if (jobs->len == 0) {
        json_object_set_new(all, "idle",
                            json_pack("{s[{ss}] s[{ss}]}", "docker", "image", "cimg/base:current",
                                      "steps", "run", IDLE));
        img_json_add(order, "idle");
    }
    return json_pack("[{sf so s{s{so}}}]", "version", 2.1, "jobs", all, "workflows", "images",
                     "jobs", order);
}

static json_t *container(const ImgCommand *command, const char *name, const ImgList *words)
{
    return json_pack("{ss ss so s[{ss ss}] s[{ss ss} {ss ss}]}", "name", name, "image",
                     img_text_or(command->image, "imgctl-workspace"), "command",
                     img_json_from_list(words), "env", "name", "DOCKER_CONFIG", "value",
                     "/etc/imgctl/docker", "volumeMounts", "name", "engine", "mountPath",
                     "/var/run/docker.sock", "name", "login", "mountPath", "/etc/imgctl/docker");
}

/* Jobs cannot wait for each other, so a test starts by waiting for its candidate, and a child's
 * build for its parent's. */
static json_t *for_kubernetes(const GPtrArray *jobs, const ImgCommand *command)
{
    json_t *documents = json_array();
    img_foreach (const ImgCiJob *, job, jobs) {
        json_t *work = container(command, "imgctl", job->command);
        json_t *pod =
            json_pack("{ss s[o] s[{ss s{ss ss}} {ss s{ss sb s[{ss ss}]}}]}", "restartPolicy",
                      "Never", "containers", work, "volumes", "name", "engine", "hostPath", "path",
                      "/var/run/docker.sock", "type", "Socket", "name", "login", "secret",
                      "secretName", "imgctl-registry", "optional", TRUE, "items", "key",
                      ".dockerconfigjson", "path", "config.json");
        if (job->gpu || job->awaited) {
            g_autoptr(ImgList) wait = img_list_of("imgctl", "ref", "--candidate", "--wait",
                                                  img_text_or(job->awaited, job->name));
            if (command->workdir)
                img_list_addf(wait, "--directory=%s", command->workdir);
            json_object_set_new(pod, "initContainers",
                                json_pack("[o]", container(command, "await-build", wait)));
        }
        if (job->gpu) {
            g_autoptr(json_t) resource = runner(command, job, NULL, "nvidia.com/gpu");
            json_object_set_new(work, "resources",
                                json_pack("{s{si}}", "limits", json_string_value(resource), 1));
        }
        if (job->platform)
            json_object_set_new(pod, "nodeSelector",
                                json_pack("{ss}", "kubernetes.io/arch", arch_of(job)));
        json_array_append_new(
            documents, json_pack("{ss ss s{ss s{ss}} s{si si s{so}}}", "apiVersion", "batch/v1",
                                 "kind", "Job", "metadata", "name", job->id, "annotations",
                                 "imgctl/name", job->name, "spec", "backoffLimit", 1,
                                 "ttlSecondsAfterFinished", 86400, "template", "spec", pod));
    }
    return documents;
}

static const struct {
    const char *name;
    json_t *(*write)(const GPtrArray *jobs, const ImgCommand *command);
} FORMATS[] = {{"github", for_github},
               {"gitlab", for_gitlab},
               {"circleci", for_circleci},
               {"kubernetes", for_kubernetes}};

gboolean img_command_matrix(const ImgCommandCall *call, GError **error)
{
    const ImgCommand *command = call->command;
    gsize format = 0;
    while (format < G_N_ELEMENTS(FORMATS) && !img_text_is(command->format, FORMATS[format].name))
        format++;
    if (format == G_N_ELEMENTS(FORMATS))
        return img_fail(error, IMG_ERROR_INVALID,
                        "say for which scheduler: --format github, gitlab, circleci or kubernetes");
    g_autoptr(ImgList) names = img_call_names(call, error);
    if (!names)
        return FALSE;

    ImgSession *session = call->session;
    g_autoptr(GPtrArray) plans =
        img_plan_many(session, call->task, names, session->lock,
                      command->changed ? IMG_PLAN_ACTION : IMG_PLAN_RECIPE);
    json_t *refused = img_json_ensure(call->result, "refused", json_array);
    img_foreach (const ImgPlan *, plan, plans) {
        if (plan->error)
            json_array_append_new(refused, img_result_of_plan(plan));
    }
    img_result_add_statuses(call->result, refused);

    g_autoptr(GPtrArray) jobs = img_matrix_jobs(plans, session->gpu_policy, command->workdir);
    json_t *listed = img_json_ensure(call->result, "jobs", json_array);
    img_foreach (const ImgCiJob *, job, jobs) {
        json_t *item = json_pack("{ss ss sb ss* so ss}", "id", job->id, "name", job->name, "gpu",
                                 job->gpu, "after", job->after, "command",
                                 img_json_from_list(job->command), "script", job->script);
        img_result_set_platform(item, job->platform);
        json_array_append_new(listed, item);
    }
    g_autoptr(json_t) documents = FORMATS[format].write(jobs, command);
    g_autofree char *text = img_emit_yaml(documents);
    img_json_set(call->result, "text", text);
    return TRUE;
}
