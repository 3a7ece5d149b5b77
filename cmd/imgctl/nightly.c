#include "daemon.h"
#include "print.h"
#include "service/job.h"
#include "service/queue.h"
#include "service/scheduler.h"

static const Option options[] = {OPTION_GPU, OPTION_DETACH, {0}};

/* With no daemon, this process takes its place for one job, so that the history is the same. */
static json_t *run_alone(const Invocation *invocation, GError **error)
{
    if (!invocation->home)
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "there is no workspace here; start one with 'imgctl init'");
    g_autoptr(ImgService) service = img_service_open(invocation->home, NULL, error);
    if (!service || !img_scheduler_recover(service, error))
        return NULL;
    g_autoptr(json_t) request = json_pack("{ss sO sO*}", "verb", "nightly", "arguments",
                                          json_object_get(invocation->request, "arguments"), "gpu",
                                          json_object_get(invocation->request, "gpu"));
    g_autoptr(json_t) queued = img_queue_submit(service, request, IMG_ORIGIN_PERSON, error);
    ImgJob *job =
        queued ? img_job_begin(service, img_json_int(queued, "id"), invocation->task) : NULL;
    if (job)
        img_job_run(job);
    img_queue_tidy(service);
    g_autoptr(json_t) ended =
        queued ? img_queue_get(service, img_json_int(queued, "id"), error) : NULL;
    if (ended && !json_is_object(json_object_get(ended, "result")))
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "%s",
                             img_text_or(img_json_text(service->troubles, "database"),
                                         "the night was not recorded"));
    return json_incref(json_object_get(ended, "result"));
}

static json_t *run(const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;
    return daemon_result(run_alone(invocation, &error), &error);
}

static void print(const json_t *result)
{
    print_table(json_object_get(result, "images"), "name key verdict reason", TRUE);
    print_night(result);
}

const Verb verb_nightly = {
    "nightly",
    "[PATTERN...]",
    "Do one night's work now, with or without imgd",
    "nightly",
    0,
    ANY,
    options,
    .run = run,
    .delegated = TRUE,
    .print = print,
};
