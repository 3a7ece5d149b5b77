#include "daemon.h"

#include "commands/request.h"
#include "core/text.h"
#include "core/units.h"
#include "service/job.h"
#include "sync/layout.h"

gint64 daemon_job_id(const Invocation *invocation, ImgRemote *remote, GError **error)
{
    const char *given = img_command_argument(invocation->command, 0);
    if (given && !img_text_matches("[1-9][0-9]{0,8}", given))
        return img_fail(error, IMG_ERROR_INVALID, "'%s' is not a job's id; see 'imgctl jobs'",
                        given);
    if (given)
        return img_units_number(given, 0);

    g_autoptr(json_t) newest =
        img_remote_call(remote, invocation->task, "GET", "/v1/jobs?limit=200", NULL, error);
    if (!newest)
        return 0;
    const json_t *jobs = json_object_get(newest, "jobs");
    const json_t *failed = img_json_find(jobs, "state", IMG_JOB_STATES[IMG_JOB_FAILED]);
    const json_t *job = failed && invocation->command->failed ? failed : json_array_get(jobs, 0);
    if (!job)
        return img_fail(error, IMG_ERROR_INVALID, "there have been no jobs");
    return img_json_int(job, "id");
}

json_t *daemon_ask(const Invocation *invocation, const char *method, const char *path,
                   GError **error)
{
    g_autoptr(ImgRemote) remote = img_remote_open(invocation->home, invocation->task, error);
    if (!remote)
        return NULL;
    if (strstr(path, "/jobs/*") && !daemon_job_id(invocation, remote, error))
        return NULL;

    g_autoptr(GString) filled = g_string_new(path);
    g_autofree char *argument = g_uri_escape_string(
        img_text_or(img_command_argument(invocation->command, 0), ""), NULL, FALSE);
    g_string_replace(filled, "*", argument, 1);
    json_t *answer = img_remote_call(remote, invocation->task, method, filled->str, NULL, error);
    /* A job's own status is not this command's. */
    if (json_object_get(answer, "state"))
        answer = json_pack("{so}", "job", answer);
    return answer;
}

json_t *daemon_follow(const Invocation *invocation, ImgRemote *remote, json_t *job, GError **error)
{
    g_autoptr(json_t) taken = job;
    if (!taken)
        return NULL;
    json_int_t id = img_json_int(taken, "id");
    if (invocation->command->detach)
        return json_pack("{sI sb}", "job", id, "detached", TRUE);
    img_task_say(invocation->task, IMG_EVENT_NOTE,
                 "imgd does this, as job %" JSON_INTEGER_FORMAT "%s", id,
                 img_json_flag(taken, "shared") ? ", which others asked for too" : "");
    json_t *result = img_remote_await(remote, invocation->task, id, error);
    json_object_set_new(result, "job", json_integer(id));
    return result;
}

static ImgRemote *find_daemon(const Invocation *invocation)
{
    if (invocation->command->local)
        return NULL;
    g_autoptr(ImgRemote) remote = img_remote_find(invocation->home, invocation->task);
    if (!remote || img_remote_is_like_us(remote))
        return g_steal_pointer(&remote);
    img_task_say(
        invocation->task, IMG_EVENT_NOTE,
        "imgd serves this workspace with another engine or Docker config, so it is not used");
    return NULL;
}

static gboolean names_a_layout(const ImgList *addresses)
{
    img_list_each (addresses, address) {
        if (img_layout_is_address(address))
            return TRUE;
    }
    return FALSE;
}

json_t *daemon_delegate(const Invocation *invocation, GError **error)
{
    g_autoptr(ImgRemote) remote = find_daemon(invocation);
    if (!remote && !invocation->command->detach)
        return NULL;
    if (!remote)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                             "--detach needs an imgd that serves this workspace");

    ImgCommand command = *invocation->command;
    g_autofree char *folder = g_get_current_dir();
    if (names_a_layout(command.arguments) || names_a_layout(command.without))
        command.cwd = folder;
    g_autoptr(json_t) request = img_request_write(&command);
    /* Not cancellable: a job that was accepted after we hung up could not be released. */
    g_autoptr(ImgTask) submitting = img_task_child(NULL, NULL, 0);
    json_t *job = img_remote_call(remote, submitting, "POST", "/v1/jobs", request, error);
    return daemon_follow(invocation, remote, job, error);
}
