#include "commands/handlers.h"
#include "daemon.h"
#include "print.h"

enum { REGISTRY_LIMIT_S = 3 };

static json_t *run(const Invocation *invocation)
{
    json_t *status = daemon_ask(invocation, "GET", "/v1/status");
    if (img_json_text(status, "error"))
        return status;
    /* A rollback is no job, and may have been made on any machine, so the registry is asked. */
    g_autoptr(ImgTask) task = img_task_child(invocation->task, NULL, REGISTRY_LIMIT_S);
    img_task_redirect(task, NULL, NULL);
    g_autoptr(json_t) found = img_call_run(img_command_holds, invocation->command,
                                           &(ImgSite){.home = invocation->home}, task);
    json_object_set(status, "holds", json_object_get(found, "holds"));
    json_object_set(status, "holds_unknown", json_object_get(found, "error"));
    return status;
}

static void print_job(const char *heading, const json_t *job)
{
    if (!json_is_object(job))
        return;
    printf("\n%s: job %d (%s), %s at %s\n", heading, (int)img_json_int(job, "id"),
           img_json_text(job, "verb"), img_json_text(job, "state"), img_json_text(job, "finished"));
    print_night(job);
    print_indented(stdout, "  ", img_json_text(job, "error"));
    print_failures(stdout, json_object_get(job, "failures"));
}

static void print(const json_t *result)
{
    if (img_json_text(result, "error"))
        return;
    if (img_json_text(result, "daemon", "since"))
        printf("imgd has run since %s: %d jobs running, %d queued\n",
               img_json_text(result, "daemon", "since"), (int)img_json_int(result, "running"),
               (int)img_json_int(result, "queued"));
    else
        puts("imgd is not running; this is its history");
    img_json_each_member (json_object_get(result, "troubles"), kind, trouble) {
        g_autofree char *indent = g_strconcat("trouble with the ", kind, ": ", NULL);
        print_indented(stdout, indent, json_string_value(trouble));
    }
    img_json_each (json_object_get(result, "holds"), hold)
        printf("held by a rollback: %s, the build %s\n", img_json_text(hold, "name"),
               img_json_text(hold, "held"));
    print_indented(stdout,
                   "rollbacks could not be looked up: ", img_json_text(result, "holds_unknown"));
    print_table(json_object_get(result, "schedules"), "name cron timezone next", TRUE);
    print_job("the last nightly", json_object_get(result, "nightly"));
    img_json_each (json_object_get(result, "still_failing"), image)
        printf("still failing since job %d: %s\n", (int)img_json_int(image, "job"),
               img_json_text(image, "name"));
    print_job("the last failure", json_object_get(result, "last_failure"));
}

const Verb verb_status = {.run = run, .print = print};
