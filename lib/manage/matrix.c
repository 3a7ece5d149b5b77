/* `matrix`: the catalog as jobs for a scheduler. Jobs share nothing but the registry: one builds a
 * candidate where there is no GPU, and the next tests and promotes it where there is one. */
#include "core/digest.h"
#include "core/text.h"
#include "manage/emit.h"
#include "manage/manage.h"
#include "pipeline/plan.h"

#define IDLE "echo Nothing to build"

enum { ID_LIMIT = 44 }; /* Kubernetes allows 63 characters, with the stage and a hash. */

/* A job is {id, name, gpu, after, command[], script}. */
static json_t *add_job(json_t *jobs, const ImgSession *session, const ImgPlan *plan,
                       gboolean on_gpu, const json_t *after)
{
    /* Kubernetes does not run a Job whose name it has, so that changes with what is published. */
    g_autoptr(json_t) identity = json_pack("[s s s O*]", plan->spec->name, plan->recipe->key,
                                           plan->checks, plan->shelf ? plan->shelf->tags : NULL);
    g_autofree char *hash = img_digest_short(identity, 8);
    g_autofree char *stem = g_strdelimit(g_strndup(plan->spec->name, ID_LIMIT), "._", '-');
    g_autoptr(json_t) command = json_pack("[sss]", "imgctl", "build", "--push");
    const char *folder = img_json_text(session->request, "workdir");
    if (folder)
        json_array_append_new(command, json_sprintf("--directory=%s", folder));
    if (!img_text_is(session->gpu_policy, "off"))
        img_json_add(command, on_gpu ? "--gpu=required" : "--gpu=auto");
    if (on_gpu)
        img_json_add(command, "--no-build");
    img_json_add(command, plan->spec->name);
    g_autofree char *script = img_text_shell_words(command);
    json_t *job = json_pack("{so ss sb sO* sO ss}", "id",
                            json_sprintf("%s-%s-%s", on_gpu ? "test" : "build", stem, hash), "name",
                            plan->spec->name, "gpu", on_gpu, "after", json_object_get(after, "id"),
                            "command", command, "script", script);
    json_array_append_new(jobs, job);
    return job;
}

static const char *runner(const json_t *request, const json_t *job, const char *plain,
                          const char *with_gpu)
{
    return img_json_flag(job, "gpu") ? img_text_or(img_json_text(request, "gpu_runner"), with_gpu)
                                     : img_text_or(img_json_text(request, "runner"), plain);
}

static json_t *for_github(const json_t *jobs, const json_t *request)
{
    json_t *all = json_object();
    img_json_each (jobs, job) {
        json_object_set_new(
            all, img_json_text(job, "id"),
            json_pack("{ss++ so sO* s[{ss} {sO}]}", "name",
                      img_json_flag(job, "gpu") ? "test" : "build", " ", img_json_text(job, "name"),
                      "runs-on",
                      img_text_words(runner(request, job, "self-hosted", "self-hosted,gpu"), ","),
                      "needs", json_object_get(job, "after"), "steps", "uses",
                      "actions/checkout@v4", "run", json_object_get(job, "script")));
    }
    if (json_array_size(jobs) == 0)
        json_object_set_new(
            all, "idle",
            json_pack("{ss s[{ss}]}", "runs-on", "ubuntu-latest", "steps", "run", IDLE));
    return json_pack("[{ss s{s{s[s]} s{}} so}]", "name", "images", "on", "push", "branches", "main",
                     "workflow_dispatch", "jobs", all);
}

static json_t *for_gitlab(const json_t *jobs, const json_t *request)
{
    json_t *all = json_object();
    img_json_each (jobs, job) {
        json_object_set_new(all, img_json_text(job, "id"),
                            json_pack("{ss sO* so s[O*] s[O]}", "stage",
                                      img_json_flag(job, "gpu") ? "test" : "build", "image",
                                      json_object_get(request, "image"), "tags",
                                      img_text_words(runner(request, job, "docker", "gpu"), ","),
                                      "needs", json_object_get(job, "after"), "script",
                                      json_object_get(job, "script")));
    }
    if (json_array_size(jobs) == 0)
        json_object_set_new(all, "idle", json_pack("{s[s]}", "script", IDLE));
    return json_pack("[o]", all);
}

static json_t *for_circleci(const json_t *jobs, const json_t *request)
{
    json_t *all = json_object(), *order = json_array();
    img_json_each (jobs, job) {
        const char *id = img_json_text(job, "id");
        json_object_set_new(
            all, id,
            json_pack("{s{ss} ss s[s {sO}]}", "machine", "image",
                      img_json_flag(job, "gpu") ? "linux-cuda-12:default" : "ubuntu-2204:current",
                      "resource_class", runner(request, job, "large", "gpu.nvidia.medium"), "steps",
                      "checkout", "run", json_object_get(job, "script")));
        json_array_append_new(
            order, json_object_get(job, "after")
                       ? json_pack("{s{s[O]}}", id, "requires", json_object_get(job, "after"))
                       : json_string(id));
    }
    if (json_array_size(jobs) == 0) {
        json_object_set_new(all, "idle",
                            json_pack("{s[{ss}] s[{ss}]}", "docker", "image", "cimg/base:current",
                                      "steps", "run", IDLE));
        img_json_add(order, "idle");
    }
    return json_pack("[{sf so s{s{so}}}]", "version", 2.1, "jobs", all, "workflows", "images",
                     "jobs", order);
}

static json_t *container(const json_t *request, const char *name, json_t *command)
{
    return json_pack("{ss ss so s[{ss ss}] s[{ss ss} {ss ss}]}", "name", name, "image",
                     img_text_or(img_json_text(request, "image"), "imgctl-workspace"), "command",
                     command, "env", "name", "DOCKER_CONFIG", "value", "/etc/imgctl/docker",
                     "volumeMounts", "name", "engine", "mountPath", "/var/run/docker.sock", "name",
                     "login", "mountPath", "/etc/imgctl/docker");
}

/* Jobs cannot wait for each other, so a test starts by waiting for the candidate. */
static json_t *for_kubernetes(const json_t *jobs, const json_t *request)
{
    json_t *documents = json_array();
    img_json_each (jobs, job) {
        json_t *work = container(request, "imgctl", json_incref(json_object_get(job, "command")));
        json_t *pod =
            json_pack("{ss s[o] s[{ss s{ss ss}} {ss s{ss sb s[{ss ss}]}}]}", "restartPolicy",
                      "Never", "containers", work, "volumes", "name", "engine", "hostPath", "path",
                      "/var/run/docker.sock", "type", "Socket", "name", "login", "secret",
                      "secretName", "imgctl-registry", "optional", TRUE, "items", "key",
                      ".dockerconfigjson", "path", "config.json");
        if (img_json_flag(job, "gpu")) {
            json_t *wait = json_pack("[sssss]", "imgctl", "ref", "--candidate", "--wait",
                                     img_json_text(job, "name"));
            if (img_json_text(request, "workdir"))
                json_array_append_new(
                    wait, json_sprintf("--directory=%s", img_json_text(request, "workdir")));
            json_object_set_new(pod, "initContainers",
                                json_pack("[o]", container(request, "await-build", wait)));
            json_object_set_new(
                work, "resources",
                json_pack("{s{si}}", "limits", runner(request, job, NULL, "nvidia.com/gpu"), 1));
        }
        json_array_append_new(documents,
                              json_pack("{ss ss s{sO s{sO}} s{si si s{so}}}", "apiVersion",
                                        "batch/v1", "kind", "Job", "metadata", "name",
                                        json_object_get(job, "id"), "annotations", "imgctl/name",
                                        json_object_get(job, "name"), "spec", "backoffLimit", 1,
                                        "ttlSecondsAfterFinished", 86400, "template", "spec", pod));
    }
    return documents;
}

static const struct {
    const char *name;
    json_t *(*write)(const json_t *jobs, const json_t *request);
} FORMATS[] = {{"github", for_github},
               {"gitlab", for_gitlab},
               {"circleci", for_circleci},
               {"kubernetes", for_kubernetes}};

gboolean img_command_matrix(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    gsize format = 0;
    while (format < G_N_ELEMENTS(FORMATS) &&
           !img_json_is(session->request, "format", FORMATS[format].name))
        format++;
    if (format == G_N_ELEMENTS(FORMATS))
        return img_fail(error, IMG_ERROR_INVALID,
                        "say for which scheduler: --format github, gitlab, circleci or kubernetes");
    g_autoptr(json_t) names = img_command_names(session, error);
    if (!names)
        return FALSE;
    g_autoptr(GPtrArray) plans = img_plan_many(
        session, task, names, session->lock,
        img_json_flag(session->request, "changed") ? IMG_PLAN_ACTION : IMG_PLAN_RECIPE);
    json_t *jobs = img_json_ensure(result, "jobs", json_array),
           *refused = img_json_ensure(result, "refused", json_array);
    for (guint i = 0; i < plans->len; i++) {
        const ImgPlan *plan = plans->pdata[i];
        if (plan->error) {
            json_array_append_new(refused, img_plan_describe(plan));
            continue;
        }
        gboolean needs_gpu = plan->needs_gpu && !img_text_is(session->gpu_policy, "off") &&
                             !img_text_is(plan->action, "none");
        gboolean builds = img_text_is(plan->action, "build") ||
                          (img_text_is(plan->action, "test") && !needs_gpu) || plan->unpromoted;
        const json_t *build = builds ? add_job(jobs, session, plan, FALSE, NULL) : NULL;
        if (needs_gpu)
            add_job(jobs, session, plan, TRUE, build);
    }
    g_autoptr(json_t) documents = FORMATS[format].write(jobs, session->request);
    g_autofree char *text = img_emit_yaml(documents);
    img_json_set(result, "text", text);
    img_command_combine(result, refused);
    return TRUE;
}
