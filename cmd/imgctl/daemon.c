#include "daemon.h"

#include "core/text.h"
#include "core/units.h"

json_t *daemon_result(json_t *result, GError *const *error)
{
    if (!result) {
        result = json_object();
        img_json_set_error(result, *error);
    }
    return result;
}

static const char *first_argument(const Invocation *invocation)
{
    return json_string_value(json_array_get(json_object_get(invocation->request, "arguments"), 0));
}

gint64 daemon_job_id(const Invocation *invocation, ImgRemote *remote, GError **error)
{
    const char *given = first_argument(invocation);
    if (given)
        return img_text_matches("[1-9][0-9]{0,8}", given)
                   ? img_units_number(given, 0)
                   : img_fail(error, IMG_ERROR_INVALID, "'%s' is not a job's id; see 'imgctl jobs'",
                              given);
    g_autoptr(json_t) newest =
        img_remote_call(remote, invocation->task, "GET", "/v1/jobs?limit=200", NULL, error);
    const json_t *jobs = json_object_get(newest, "jobs"),
                 *failed = img_json_find(jobs, "state", "failed");
    const json_t *job =
        failed && img_json_flag(invocation->request, "failed") ? failed : json_array_get(jobs, 0);
    return job || !newest ? img_json_int(job, "id")
                          : img_fail(error, IMG_ERROR_INVALID, "there have been no jobs");
}

json_t *daemon_ask(const Invocation *invocation, const char *method, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ImgRemote) remote = img_remote_open(invocation->home, invocation->task, &error);
    g_autoptr(GString) filled = g_string_new(path);
    g_autofree char *argument =
        g_uri_escape_string(img_text_or(first_argument(invocation), ""), NULL, FALSE);
    g_string_replace(filled, "*", argument, 1);
    gboolean sound =
        remote && (!strstr(path, "/jobs/*") || daemon_job_id(invocation, remote, &error));
    json_t *answer =
        sound ? img_remote_call(remote, invocation->task, method, filled->str, NULL, &error) : NULL;
    /* A job's own status is not this command's. */
    if (json_object_get(answer, "state"))
        answer = json_pack("{so}", "job", answer);
    return daemon_result(answer, &error);
}

json_t *daemon_follow(const Invocation *invocation, ImgRemote *remote, json_t *job, GError **error)
{
    g_autoptr(json_t) taken = job;
    if (!taken)
        return NULL;
    json_int_t id = img_json_int(taken, "id");
    if (img_json_flag(invocation->request, "detach"))
        return json_pack("{sI sb}", "job", id, "detached", TRUE);
    img_task_say(invocation->task, IMG_EVENT_NOTE,
                 "imgd does this, as job %" JSON_INTEGER_FORMAT "%s", id,
                 img_json_flag(taken, "shared") ? ", which others asked for too" : "");
    json_t *result = img_remote_await(remote, invocation->task, id, error);
    json_object_set_new(result, "job", json_integer(id));
    return result;
}

json_t *daemon_delegate(const Invocation *invocation)
{
    static const char *const ours[] = {"directory", "json",   "verbose", "quiet",
                                       "local",     "detach", "junit"};
    g_autoptr(GError) error = NULL;
    g_autoptr(ImgRemote) remote = img_json_flag(invocation->request, "local")
                                      ? NULL
                                      : img_remote_find(invocation->home, invocation->task);
    if (remote && !img_remote_is_like_us(remote)) {
        img_task_say(
            invocation->task, IMG_EVENT_NOTE,
            "imgd serves this workspace with another engine or Docker config, so it is not used");
        g_clear_pointer(&remote, img_remote_free);
    }
    if (!remote && !img_json_flag(invocation->request, "detach"))
        return NULL;
    if (!remote)
        return daemon_result(img_fail_null(&error, IMG_ERROR_UNAVAILABLE,
                                           "--detach needs an imgd that serves this workspace"),
                             &error);
    g_autoptr(json_t) request = json_copy(invocation->request);
    for (gsize i = 0; i < G_N_ELEMENTS(ours); i++)
        json_object_del(request, ours[i]);
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *written = img_json_dump(request);
    if (img_json_is(request, "verb", "sync") && img_text_matches(".*\"oci(-archive)?:.*", written))
        img_json_set(request, "cwd", folder);
    /* Not cancellable: a job that was accepted after we hung up could not be released. */
    g_autoptr(ImgTask) submitting = img_task_child(NULL, NULL, 0);
    return daemon_result(
        daemon_follow(invocation, remote,
                      img_remote_call(remote, submitting, "POST", "/v1/jobs", request, &error),
                      &error),
        &error);
}
