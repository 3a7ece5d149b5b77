#include "remote/podspec.h"

#include "core/clock.h"
#include "core/text.h"
#include "oci/ref.h"

#define FEATURE "nvidia.com/"

enum { CLOCK_SLACK_S = 600 };

static void require_label(json_t *conditions, const char *key, const char *value)
{
    json_array_append_new(conditions,
                          json_pack("{ss ss s[s]}", "key", key, "operator", "In", "values", value));
}

/* Where NVIDIA's feature discovery has labelled the nodes, one with the machine's GPU; else any. */
static json_t *write_affinity(const ImgMachine *machine, const ImgList *gpus)
{
    if (gpus->len == 0)
        return NULL;
    json_t *terms = json_array();
    img_list_each (gpus, gpu) {
        g_autofree char *major = g_strndup(gpu, strlen(gpu) - 1);
        json_t *labelled = json_array();
        require_label(labelled, FEATURE "gpu.compute.major", major);
        require_label(labelled, FEATURE "gpu.compute.minor", gpu + strlen(major));
        json_array_append_new(terms, json_pack("{so}", "matchExpressions", labelled));
    }
    json_array_append_new(terms,
                          json_pack("{s[{ss ss}]}", "matchExpressions", "key",
                                    FEATURE "gpu.compute.major", "operator", "DoesNotExist"));
    json_t *affinity = json_pack("{s{so}}", "requiredDuringSchedulingIgnoredDuringExecution",
                                 "nodeSelectorTerms", terms);
    if (!machine->driver)
        return json_pack("{so}", "nodeAffinity", affinity);

    /* Older releases of the discovery name the driver by other labels. */
    json_t *driver = json_array();
    gboolean is_branch = !strchr(machine->driver, '.');
    require_label(driver,
                  is_branch ? FEATURE "cuda.driver-version.major"
                            : FEATURE "cuda.driver-version.full",
                  machine->driver);
    json_object_set_new(
        affinity, "preferredDuringSchedulingIgnoredDuringExecution",
        json_pack("[{si s{so}}]", "weight", 100, "preference", "matchExpressions", driver));
    return json_pack("{so}", "nodeAffinity", affinity);
}

static json_t *write_security(const ImgPodSettings *settings)
{
    json_t *context = json_pack("{sb}", "allowPrivilegeEscalation", FALSE);
    if (settings->run_as > 0)
        json_object_update_new(context, json_pack("{sI sb s{s[s]} s{ss}}", "runAsUser",
                                                  (json_int_t)settings->run_as, "runAsNonRoot",
                                                  TRUE, "capabilities", "drop", "ALL",
                                                  "seccompProfile", "type", "RuntimeDefault"));
    return context;
}

/* It sets no variable, so the GPU is the one that the node's plug-in gives it. */
static json_t *write_container(const ImgRemoteRun *run)
{
    const ImgPodSettings *settings = &run->test->kubernetes;
    g_autofree char *image = img_ref_format(run->repository, run->digest);
    return json_pack("{ss ss so s{s{si} so} so}", "name", IMG_POD_CONTAINER, "image", image,
                     "command", img_json_from_list(run->command), "resources", "limits",
                     settings->resource, 1, "requests", img_json_from_map(settings->requests),
                     "securityContext", write_security(settings));
}

static json_t *write_spec(const ImgRemoteRun *run)
{
    const ImgPodSettings *settings = &run->test->kubernetes;
    json_t *spec = json_pack(
        "{s[o] ss sb sb si so ss* ss* s[] s[]}", "containers", write_container(run),
        "restartPolicy", "Never", "automountServiceAccountToken", FALSE, "enableServiceLinks",
        FALSE, "terminationGracePeriodSeconds", 1, "nodeSelector",
        img_json_from_map(settings->node_selector), "runtimeClassName", settings->runtime_class,
        "serviceAccountName", settings->service_account, "tolerations", "imagePullSecrets");
    if (run->test->timeout > 0)
        json_object_set_new(spec, "activeDeadlineSeconds", json_integer(run->test->timeout));
    if (img_map_size(settings->node_selector) == 0) {
        img_json_set(json_object_get(spec, "nodeSelector"), "kubernetes.io/arch",
                     img_text_or(run->architecture, "amd64"));
        json_object_set_new(spec, "affinity", write_affinity(run->machine, run->gpus));
    }
    g_autoptr(ImgList) taints = img_list_of(settings->resource);
    img_list_extend(taints, settings->tolerate);
    img_list_each (taints, key)
        json_array_append_new(json_object_get(spec, "tolerations"),
                              json_pack("{ss ss}", "key", key, "operator", "Exists"));
    img_list_each (settings->pull_secrets, secret)
        json_array_append_new(json_object_get(spec, "imagePullSecrets"),
                              json_pack("{ss}", "name", secret));
    return spec;
}

json_t *img_pod_write(const ImgRemoteRun *run, const char *name, gint64 now)
{
    json_t *labels = img_json_from_map(run->test->kubernetes.labels);
    img_json_set(labels, IMG_POD_LABEL, "true");
    g_autofree char *expiry =
        run->test->timeout > 0
            ? img_clock_iso(now + (run->test->timeout + CLOCK_SLACK_S) * G_USEC_PER_SEC)
            : NULL;
    return json_pack("{ss ss s{ss so s{ss ss*}} so}", "apiVersion", "v1", "kind", "Pod", "metadata",
                     "name", name, "labels", labels, "annotations", "imgctl/machine",
                     run->machine->name, IMG_POD_EXPIRY, expiry, "spec", write_spec(run));
}
