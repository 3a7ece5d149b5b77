#include "daemon.h"
#include "service/present.h"

static json_t *run(const Invocation *invocation, GError **error)
{
    json_t *status = daemon_ask(invocation, "GET", "/v1/status", error);
    if (!status)
        return NULL;
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) present = daemon_ask(invocation, "GET", "/v1/images", &cause);
    json_object_set(status, "images", json_object_get(present, "images"));
    const char *unknown = cause ? cause->message : img_json_text(present, "registry_error");
    if (unknown)
        img_json_set(status, "registry_error", unknown);
    return status;
}

static void print_image(const json_t *image)
{
    g_autofree char *lead = g_strdup_printf("  %-12s", img_json_text(image, "state"));
    print_indented(stdout, lead, img_json_text(image, "name"));
    const char *error = img_text_or(img_json_text(image, "error"), "");
    g_autofree char *cause = img_text_first_line(error);
    print_indented(stdout, "              ", cause);
    print_indented(stdout, "              reproduce: ", img_json_text(image, "reproduce"));
    print_indented(stdout, "              a rollback holds the build ",
                   img_json_text(image, "held"));
    g_autofree char *awaited = img_json_join(json_object_get(image, "awaits"), ", ");
    print_indented(stdout, "              awaits ", awaited);
}

/* Counts all, and lists those that need attention or await a machine. */
static void print_images(const json_t *images)
{
    g_autoptr(ImgList) counts = img_list_new();
    g_autoptr(json_t) listed = json_array();
    for (ImgImageState state = 0; state < IMG_STATES; state++) {
        guint count = 0;
        img_json_each (images, image) {
            if (!img_json_is(image, "state", IMG_IMAGE_STATES[state]))
                continue;
            count++;
            if (state <= IMG_STATE_HELD || json_array_size(json_object_get(image, "awaits")) > 0)
                json_array_append(listed, image);
        }
        if (count > 0)
            img_list_addf(counts, "%u %s", count, IMG_IMAGE_STATES[state]);
    }
    g_autofree char *line = img_list_join(counts, ", ");
    print_indented(stdout, "\nimages now: ", line);
    img_json_each (listed, image)
        print_image(image);
}

static void print_job(const char *heading, const json_t *job)
{
    if (!json_is_object(job))
        return;
    printf("\n%s: job %d (%s), %s at %s\n", heading, (int)img_json_int(job, "id"),
           img_json_text(job, "verb"), img_json_text(job, "state"), img_json_text(job, "finished"));
    print_night(job);
    print_indented(stdout, "  ", img_json_text(job, "error"));
    print_failures(stdout, job);
}

static void print_schedules(const json_t *schedules)
{
    g_autoptr(json_t) rows = json_deep_copy(schedules);
    img_json_each (rows, row) {
        const json_t *last = json_object_get(row, "last");
        if (json_is_object(last))
            img_json_setf(row, "last", "%s (job %d)", img_json_text(last, "state"),
                          (int)img_json_int(last, "id"));
    }
    if (json_array_size(rows) > 0)
        putchar('\n');
    print_table(rows, "name cron timezone next last", TRUE);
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
    print_images(json_object_get(result, "images"));
    print_indented(stdout,
                   "the registry could not be asked: ", img_json_text(result, "registry_error"));
    print_schedules(json_object_get(result, "schedules"));
    print_job("the last nightly", json_object_get(result, "nightly"));
    print_job("the last failure", json_object_get(result, "last_failure"));
}

const Verb verb_status = {.run = run, .print = print};
