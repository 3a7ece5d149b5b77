#include "daemon.h"
#include "print.h"

static json_t *run(const Invocation *invocation)
{
    return daemon_ask(invocation, "GET", "/v1/status");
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
    print_table(json_object_get(result, "schedules"), "name cron timezone next", TRUE);
    print_job("the last nightly", json_object_get(result, "nightly"));
    img_json_each (json_object_get(result, "still_failing"), image)
        printf("still failing since job %d: %s\n", (int)img_json_int(image, "job"),
               img_json_text(image, "name"));
    print_job("the last failure", json_object_get(result, "last_failure"));
}

const Verb verb_status = {
    "status",
    "",
    "Show imgd's queue and schedules, and the last night's failures by cause",
    "status",
    0,
    0,
    .run = run,
    .print = print,
};
