#include "core/clock.h"
#include "core/text.h"
#include "remote/cluster.h"
#include "remote/podspec.h"
#include "remote/ways.h"

#include <stdio.h>

enum { CALL_LIMIT_S = 60, LINE_LIMIT = 64 << 10, PULL_PATIENCE_S = 90 };

#define FIRST_PAUSE_S 0.1
#define LONGEST_PAUSE_S 3.0

typedef struct {
    ImgCluster *cluster;
    ImgTask *task;
    const ImgRemoteRun *run;
    const char *path;
    char **state;
    gint64 stuck_since; /* When its container first failed to be made; else 0. */
} Pod;

/* A pod that never got a node has no deadline, so one whose maker was killed would wait for ever.
 * The right to list pods is not needed for anything else. */
static void delete_expired(ImgCluster *cluster, ImgTask *task)
{
    g_autoptr(json_t) list =
        img_cluster_call(cluster, task, "GET", "?labelSelector=" IMG_POD_LABEL, NULL, NULL);
    img_json_each (json_object_get(list, "items"), pod) {
        const char *name = img_json_text(pod, "metadata", "name");
        gint64 expiry =
            img_clock_parse(img_json_text(pod, "metadata", "annotations", IMG_POD_EXPIRY));
        if (expiry == 0 || expiry > img_clock_now() || !img_text_matches("imgctl-check-\\w+", name))
            continue;
        g_autofree char *path = g_strconcat("/", name, NULL);
        json_decref(img_cluster_call(cluster, task, "DELETE", path, NULL, NULL));
    }
}

/* Not cancellable: a pod made after we hung up would never be deleted. */
static gboolean create_pod(const Pod *pod, const char *name, GError **error)
{
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, CALL_LIMIT_S);
    g_autoptr(json_t) body = img_pod_write(pod->run, name, img_clock_now());
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) made = img_cluster_call(pod->cluster, task, "POST", "", body, &cause);
    /* The answer to an earlier attempt was lost. */
    if (made || img_error_is(cause, IMG_ERROR_FAILED))
        return TRUE;
    return img_pass_on(error, cause);
}

static void delete_pod(const Pod *pod)
{
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, CALL_LIMIT_S);
    g_autofree char *path = g_strconcat(pod->path, "?gracePeriodSeconds=0", NULL);
    g_autoptr(GError) cause = NULL;
    json_decref(img_cluster_call(pod->cluster, task, "DELETE", path, NULL, &cause));
    if (cause && !img_error_is(cause, IMG_ERROR_NOT_FOUND))
        img_task_say(pod->task, IMG_EVENT_NOTE, "warning: the pod %s could not be deleted: %s",
                     pod->path + 1, cause->message);
}

static const json_t *container_state(const json_t *status, const char *which)
{
    const json_t *own =
        img_json_find(json_object_get(status, "containerStatuses"), "name", IMG_POD_CONTAINER);
    return img_json_get(own, "state", which);
}

static char *describe(const json_t *status)
{
    const json_t *sources[] = {
        status, container_state(status, "terminated"), container_state(status, "waiting"),
        img_json_find(json_object_get(status, "conditions"), "status", "False")};
    g_autoptr(ImgList) words = img_list_new();
    img_list_addf(words, "the pod is %s", img_text_or(img_json_text(status, "phase"), "Pending"));
    for (gsize i = 0; i < G_N_ELEMENTS(sources) && words->len == 1; i++) {
        img_list_add(words, img_json_text(sources[i], "reason"));
        img_list_add(words, img_json_text(sources[i], "message"));
    }
    return img_list_join(words, ": ");
}

/* The kubelet would go on trying, but what has not mended by then needs a person. */
static gboolean is_stuck(Pod *pod, const json_t *status)
{
    const char *reason = img_json_text(container_state(status, "waiting"), "reason");
    if (img_text_matches("InvalidImageName|ErrImageNeverPull|CreateContainerConfigError", reason))
        return TRUE;
    if (!img_text_matches("ErrImagePull|ImagePullBackOff|CreateContainerError", reason))
        return FALSE;
    if (pod->stuck_since == 0)
        pod->stuck_since = g_get_monotonic_time();
    return g_get_monotonic_time() - pod->stuck_since > (gint64)PULL_PATIENCE_S * G_USEC_PER_SEC;
}

/* A proxy may hang up on a log that is silent. It is then read again from its start, so the line
 * that was cut off is dropped. */
static gboolean read_log(const Pod *pod, GError **error)
{
    g_autofree char *path =
        g_strconcat(pod->path, "/log?container=" IMG_POD_CONTAINER "&follow=true", NULL);
    g_autoptr(ImgResponse) log =
        img_cluster_start(pod->cluster, pod->task, "GET", path, NULL, error);
    if (!log)
        return FALSE;
    ImgLines lines = {pod->run->take, pod->run->data, .limit = LINE_LIMIT};
    char bytes[BUFSIZ];
    gssize count = 0;
    while ((count = img_response_read(log, bytes, sizeof bytes, NULL)) > 0)
        img_lines_feed(&lines, bytes, count);
    if (lines.pending)
        g_string_free(lines.pending, TRUE);
    return TRUE;
}

/* Sets *@has_ended once all has been read that it will print. */
static gboolean attend(Pod *pod, gboolean *has_ended, GError **error)
{
    g_autoptr(json_t) seen =
        img_cluster_call(pod->cluster, pod->task, "GET", pod->path, NULL, error);
    if (!seen)
        return FALSE;
    const json_t *status = json_object_get(seen, "status"),
                 *end = container_state(status, "terminated");
    const char *phase = img_json_text(status, "phase");
    g_autofree char *state = describe(status);
    if (!img_text_is(state, *pod->state))
        img_task_say(pod->task, IMG_EVENT_STEP, "%s", state);
    img_text_assign(pod->state, state);
    *has_ended = end || img_text_matches("Succeeded|Failed", phase);
    gboolean has_failed = img_text_is(phase, "Failed") || img_json_int(end, "exitCode") != 0;
    if ((*has_ended || img_text_is(phase, "Running")) &&
        !read_log(pod, has_failed ? NULL : error) && !has_failed)
        return FALSE;
    if (has_failed || is_stuck(pod, status))
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s", state);
    return TRUE;
}

static gboolean follow(Pod *pod, GError **error)
{
    double pause = FIRST_PAUSE_S;
    gboolean has_ended = FALSE;
    while (attend(pod, &has_ended, error)) {
        if (has_ended)
            return TRUE;
        if (!img_task_sleep(pod->task, pause, error))
            return FALSE;
        pause = MIN(pause * 1.3, LONGEST_PAUSE_S);
    }
    return FALSE;
}

gboolean img_pod_run(ImgTask *task, const ImgRemoteRun *run, char **state, GError **error)
{
    g_autoptr(ImgCluster) cluster =
        img_cluster_open(task, &run->test->kubernetes, run->withheld, error);
    if (!cluster)
        return FALSE;
    delete_expired(cluster, task);
    if (!img_task_check(task, error))
        return FALSE;
    g_autofree char *name = img_remote_new_name(), *path = g_strconcat("/", name, NULL);
    Pod pod = {cluster, task, run, path, .state = state};
    gboolean ran = create_pod(&pod, name, error) && follow(&pod, error);
    delete_pod(&pod);
    return ran;
}
