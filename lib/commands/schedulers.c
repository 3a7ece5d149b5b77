#include "commands/schedulers.h"

#include "core/release.h"
#include "core/text.h"

#include <yaml.h>

#define IDLE "echo Nothing to build"

enum { GITHUB_MATRIX_LIMIT = 256, GITHUB_MINUTES_LIMIT = 5 * 24 * 60 };

#define RELEASES_VARIABLE "IMGCTL_RELEASES"

/* Shell that installs this release where there is no imgctl, and then runs @after, which may use
 * $into. PyPI's project of that name is somebody else's, so it is never asked. */
static char *write_install(const ImgCiPlan *plan, const char *after)
{
    return g_strdup_printf(
        "if ! command -v imgctl >/dev/null; then\n"
        "  releases=${" RELEASES_VARIABLE "%s%s}\n"
        "  into=$(mktemp -d -p \"${RUNNER_TEMP:-}\")\n"
        "  curl -fsSL --retry 3 -o \"$into/archive\" "
        "\"$releases/v%s/imgctl-%s-linux-$(uname -m).tar.gz\"\n"
        "  tar -xzf \"$into/archive\" -C \"$into\" --strip-components=1\n"
        "  %s\n"
        "fi\n",
        *plan->releases ? ":-" : ":?",
        img_text_or(plan->releases, "set this to the URL of the releases of imgctl"),
        IMG_RELEASE_VERSION, IMG_RELEASE_VERSION, after);
}

#define ONTO_PATH "export PATH=\"$into/bin:$PATH\""

/* NULL if it waits for nothing. */
static json_t *github_needs(const ImgCiJob *job)
{
    return job->after->len > 1 ? img_json_from_list(job->after)
                               : json_string(img_at(job->after, 0));
}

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
    g_autoptr(GString) text =
        g_string_new(job->is_on_gpu ? img_text_or(command->gpu_runner, with_gpu)
                                    : img_text_or(command->runner, plain));
    g_string_replace(text, "{arch}", arch_of(job), 0);
    g_string_replace(text, "{machine}", img_text_or(job->machine, "gpu"), 0);
    return img_json_string(text->str);
}

/* The labels of a runner that has the job's GPU, if the user names none. */
static char *gpu_labels(const ImgCiPlan *plan, const ImgCiJob *job, const char *usual)
{
    return g_strconcat(usual, plan->has_kinds && job->machine ? ",{machine}" : "", NULL);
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

static json_t *github_labels(const ImgCiPlan *plan, const ImgCiJob *job)
{
    g_autofree char *with_gpu = gpu_labels(plan, job, github_gpu_labels(job));
    return labels(runner(plan->command, job, "self-hosted", with_gpu));
}

static json_t *github_name(const ImgCiJob *job, gsize others)
{
    g_autofree char *more = g_strdup_printf(" and %zu more", others);
    const char *place = img_text_or(job->machine, job->platform ? arch_of(job) : "");
    return json_pack("s+++++", job->gpu ? "test" : "build", " ", job->name, others > 0 ? more : "",
                     *place ? " on " : "", place);
}

static json_t *github_steps(const ImgCiPlan *plan, const ImgCiJob *job)
{
    json_t *steps = json_pack("[{ss}]", "uses", "actions/checkout@v4");
    if (plan->command->setup)
        json_array_append_new(steps, json_pack("{ss}", "run", plan->command->setup));
    g_autofree char *install = write_install(plan, "echo \"$into/bin\" >>\"$GITHUB_PATH\"");
    json_array_append_new(steps,
                          json_pack("{ss ss s{ss}}", "name", "Install imgctl", "run", install,
                                    "env", RELEASES_VARIABLE, "${{ vars." RELEASES_VARIABLE " }}"));
    json_t *work = json_pack("{ss}", "run", job->script);
    g_autoptr(ImgList) secrets = img_list_copy(job->secrets);
    img_list_add(secrets, plan->key_variable);
    img_list_each (secrets, name)
        img_json_setf(img_json_ensure(work, "env", json_object), name, "${{ secrets.%s }}", name);
    json_array_append_new(steps, work);
    return steps;
}

static json_t *for_github(const ImgCiPlan *plan)
{
    json_t *all = json_object();
    img_foreach (const ImgCiJob *, job, plan->jobs)
        json_object_set_new(all, job->id,
                            json_pack("{so so sI so* so}", "name", github_name(job, 0), "runs-on",
                                      github_labels(plan, job), "timeout-minutes",
                                      (json_int_t)MIN(plan->minutes, GITHUB_MINUTES_LIMIT), "needs",
                                      github_needs(job), "steps", github_steps(plan, job)));
    if (plan->jobs->len == 0)
        json_object_set_new(
            all, "idle",
            json_pack("{ss s[{ss}]}", "runs-on", "ubuntu-latest", "steps", "run", IDLE));
    return json_pack("[{ss s{s{s[s]} s{}} so}]", "name", "images", "on", "push", "branches", "main",
                     "workflow_dispatch", "jobs", all);
}

static json_t *write_matrix(const ImgCiPlan *plan, gboolean on_gpu)
{
    json_t *entries = json_array();
    g_autoptr(GPtrArray) batches = img_matrix_batches(plan->jobs, on_gpu, GITHUB_MATRIX_LIMIT);
    img_foreach (const GPtrArray *, batch, batches) {
        const ImgCiJob *first = batch->pdata[0];
        g_autofree char *script = img_matrix_batch_script(batch);
        json_int_t minutes = MIN(plan->minutes * batch->len, GITHUB_MINUTES_LIMIT);
        g_autoptr(ImgList) secrets = img_list_new();
        img_foreach (const ImgCiJob *, job, batch) {
            img_list_each (job->secrets, name)
                img_list_add_once(secrets, name);
        }
        json_array_append_new(
            entries, json_pack("{so so sI ss so}", "name", github_name(first, batch->len - 1),
                               "labels", github_labels(plan, first), "minutes", minutes, "script",
                               script, "secrets", img_json_from_list(secrets)));
    }
    return entries;
}

json_t *img_schedulers_write_matrices(const ImgCiPlan *plan)
{
    return json_pack("{so so}", "build", write_matrix(plan, FALSE), "test",
                     write_matrix(plan, TRUE));
}

static json_t *gitlab_tags(const ImgCiPlan *plan, const ImgCiJob *job)
{
    g_autofree char *with_gpu = gpu_labels(plan, job, is_on_arm(job) ? "gpu,arm64" : "gpu");
    return labels(runner(plan->command, job, "docker", with_gpu));
}

static json_t *for_gitlab(const ImgCiPlan *plan)
{
    const GPtrArray *jobs = plan->jobs;
    const ImgCommand *command = plan->command;
    g_autofree char *limit = g_strdup_printf("%" G_GINT64_FORMAT " minutes", plan->minutes);
    g_autofree char *install = write_install(plan, ONTO_PATH);
    json_t *all = json_object();
    img_foreach (const ImgCiJob *, job, jobs)
        json_object_set_new(all, job->id,
                            json_pack("{ss ss* so ss so s[s* s s]}", "stage",
                                      job->gpu ? "test" : "build", "image", command->image, "tags",
                                      gitlab_tags(plan, job), "timeout", limit, "needs",
                                      img_json_from_list(job->after), "script", command->setup,
                                      install, job->script));
    if (jobs->len == 0)
        json_object_set_new(all, "idle", json_pack("{s[s]}", "script", IDLE));
    return json_pack("[o]", all);
}

/* CircleCI reads << as the start of a parameter. */
static json_t *circleci_step(const ImgCiPlan *plan, const char *script)
{
    g_autoptr(GString) text = g_string_new(script);
    g_string_replace(text, "<<", "\\<<", 0);
    g_autofree char *limit = g_strdup_printf("%" G_GINT64_FORMAT "m", plan->minutes);
    return json_pack("{s{ss ss}}", "run", "command", text->str, "no_output_timeout", limit);
}

/* The class of a runner of the user's own is NAMESPACE/NAME, and that takes no image. */
static json_t *circleci_machine(const ImgCommand *command, const ImgCiJob *job)
{
    if (strchr(img_text_or(job->is_on_gpu ? command->gpu_runner : command->runner, ""), '/'))
        return json_true();
    return json_pack("{ss}", "image",
                     job->is_on_gpu ? "linux-cuda-12:default" : "ubuntu-2204:current");
}

static json_t *for_circleci(const ImgCiPlan *plan)
{
    const GPtrArray *jobs = plan->jobs;
    const ImgCommand *command = plan->command;
    g_autofree char *install =
        write_install(plan, "echo \"export PATH=$into/bin:\\$PATH\" >>\"$BASH_ENV\"");
    json_t *all = json_object(), *order = json_array();
    img_foreach (const ImgCiJob *, job, jobs) {
        json_object_set_new(
            all, job->id,
            json_pack(
                "{so so s[s o* o o]}", "machine", circleci_machine(command, job), "resource_class",
                runner(command, job, is_on_arm(job) ? "arm.large" : "large", "gpu.nvidia.medium"),
                "steps", "checkout", command->setup ? circleci_step(plan, command->setup) : NULL,
                circleci_step(plan, install), circleci_step(plan, job->script)));
        if (job->after->len > 0)
            json_array_append_new(
                order, json_pack("{s{so}}", job->id, "requires", img_json_from_list(job->after)));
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

static json_t *container(const ImgCiPlan *plan, const char *name, const ImgList *words)
{
    const ImgCommand *command = plan->command;
    g_autofree char *install = write_install(plan, ONTO_PATH);
    return json_pack("{ss ss s[ss s+ s] so s[{ss ss}] s[{ss ss}]}", "name", name, "image",
                     img_text_or(command->image, "imgctl-workspace"), "command", "sh", "-ec",
                     install, "exec \"$@\"", "sh", "args", img_json_from_list(words), "env", "name",
                     "DOCKER_CONFIG", "value", "/etc/imgctl/docker", "volumeMounts", "name",
                     "login", "mountPath", "/etc/imgctl/docker");
}

static void add_secret(json_t *container, const char *variable, const char *secret,
                       const char *item)
{
    json_array_append_new(json_object_get(container, "env"),
                          json_pack("{ss s{s{ss ss}}}", "name", variable, "valueFrom",
                                    "secretKeyRef", "name", secret, "key", item));
}

static void add_engine(json_t *pod, json_t *work)
{
    json_array_append_new(json_object_get(pod, "volumes"),
                          json_pack("{ss s{ss ss}}", "name", "engine", "hostPath", "path",
                                    "/var/run/docker.sock", "type", "Socket"));
    json_array_append_new(
        json_object_get(work, "volumeMounts"),
        json_pack("{ss ss}", "name", "engine", "mountPath", "/var/run/docker.sock"));
}

/* Jobs cannot wait for each other, so a test starts by waiting for its candidate, and a child's
 * build for its parent's. */
static void add_wait(const ImgCiPlan *plan, const ImgCiJob *job, json_t *pod)
{
    g_autoptr(ImgList) wait =
        img_list_of("imgctl", "ref", "--candidate", "--wait", img_text_or(job->awaited, job->name));
    img_list_addf(wait, "--timeout=%" G_GINT64_FORMAT "m", plan->minutes);
    if (plan->command->workdir)
        img_list_addf(wait, "--directory=%s", plan->command->workdir);
    img_list_add(wait, job->gpu ? "--checked" : NULL);
    json_object_set_new(pod, "initContainers",
                        json_pack("[o]", container(plan, "await-build", wait)));
}

/* A test has no engine and no GPU: it makes a pod of the candidate, which has that. */
static json_t *kubernetes_pod(const ImgCiPlan *plan, const ImgCiJob *job)
{
    json_t *work = container(plan, "imgctl", job->command);
    json_t *pod =
        json_pack("{ss s[o] s[{ss s{ss sb s[{ss ss}]}}]}", "restartPolicy", "Never", "containers",
                  work, "volumes", "name", "login", "secret", "secretName", IMG_PULL_SECRET,
                  "optional", TRUE, "items", "key", ".dockerconfigjson", "path", "config.json");
    if (job->gpu)
        img_json_set(pod, "serviceAccountName", "imgctl");
    else
        add_engine(pod, work);
    if (job->gpu || job->awaited)
        add_wait(plan, job, pod);
    /* A Job's own deadline would count the time for which it waits for a node. */
    json_object_set_new(pod, "activeDeadlineSeconds",
                        json_integer(plan->minutes * 60 * (job->gpu || job->awaited ? 2 : 1)));
    if (plan->key_variable)
        add_secret(work, plan->key_variable, "imgctl-signing-key", "key");
    img_list_each (job->secrets, name)
        add_secret(work, name, "imgctl-secrets", name);
    if (job->platform)
        json_object_set_new(pod, "nodeSelector",
                            json_pack("{ss}", "kubernetes.io/arch", arch_of(job)));
    return pod;
}

static json_t *for_kubernetes(const ImgCiPlan *plan)
{
    json_t *documents = json_array();
    img_foreach (const ImgCiJob *, job, plan->jobs)
        json_array_append_new(
            documents, json_pack("{ss ss s{ss s{ss ss*}} s{si si s{so}}}", "apiVersion", "batch/v1",
                                 "kind", "Job", "metadata", "name", job->id, "annotations",
                                 "imgctl/name", job->name, "imgctl/machine", job->machine, "spec",
                                 "backoffLimit", 1, "ttlSecondsAfterFinished", 86400, "template",
                                 "spec", kubernetes_pod(plan, job)));
    return documents;
}

static int add_yaml_text(yaml_document_t *document, const char *text, gboolean plain)
{
    return yaml_document_add_scalar(document, NULL, (yaml_char_t *)text, -1,
                                    plain ? YAML_ANY_SCALAR_STYLE
                                          : YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

static int add_yaml_value(yaml_document_t *document, const json_t *value)
{
    if (json_is_string(value))
        return add_yaml_text(document, json_string_value(value),
                             !img_text_matches("(?i)[-+.0-9].*|true|false|yes|no|on|off|null|~|",
                                               json_string_value(value)));
    if (!json_is_object(value) && !json_is_array(value)) {
        g_autofree char *text = img_json_dump(value);
        return add_yaml_text(document, text, TRUE);
    }
    int node = json_is_object(value)
                   ? yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE)
                   : yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
    img_json_each (value, item)
        yaml_document_append_sequence_item(document, node, add_yaml_value(document, item));
    img_json_each_member (value, key, member) {
        int name = add_yaml_text(document, key, TRUE);
        yaml_document_append_mapping_pair(document, node, name, add_yaml_value(document, member));
    }
    return node;
}

static int collect(void *text, unsigned char *bytes, size_t size)
{
    g_string_append_len(text, (char *)bytes, (gssize)size);
    return 1;
}

/* Takes @documents. */
static char *write_yaml(json_t *documents)
{
    g_autoptr(json_t) taken = documents;
    GString *text = g_string_new(NULL);
    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, collect, text);
    yaml_emitter_set_width(&emitter, -1);
    img_json_each (taken, value) {
        yaml_document_t document;
        yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1);
        add_yaml_value(&document, value);
        yaml_emitter_dump(&emitter, &document);
    }
    yaml_emitter_flush(&emitter);
    yaml_emitter_delete(&emitter);
    return g_string_free(text, FALSE);
}

static const struct {
    const char *name;
    json_t *(*write)(const ImgCiPlan *plan);
} FORMATS[] = {{"github", for_github},
               {"gitlab", for_gitlab},
               {"circleci", for_circleci},
               {"kubernetes", for_kubernetes}};

char *img_schedulers_write(const char *format, const ImgCiPlan *plan)
{
    for (gsize i = 0; i < G_N_ELEMENTS(FORMATS); i++) {
        if (img_text_is(format, FORMATS[i].name))
            return write_yaml(FORMATS[i].write(plan));
    }
    return NULL;
}
