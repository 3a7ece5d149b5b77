#include "commands/request.h"
#include "service/queue.h"
#include "service/scheduler.h"
#include "service/worker.h"
#include "verb.h"

/* With no daemon, this process takes its place for one job, so that the history is the same. */
static json_t *run(const Invocation *invocation, GError **error)
{
    if (!invocation->home)
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "there is no workspace here; start one with 'imgctl init'");
    g_autoptr(ImgService) service = img_scheduler_start(invocation->home, NULL, error);
    if (!service || !img_scheduler_recover(service, error))
        return NULL;
    g_autoptr(json_t) request = img_request_write(invocation->command);
    g_autoptr(ImgJob) queued = img_queue_submit(service, request, IMG_ORIGIN_PERSON, error);
    if (!queued)
        return NULL;

    ImgWorker *worker = img_worker_begin(service, queued->id, invocation->task);
    if (worker)
        img_worker_run(worker);
    img_queue_tidy(service);
    g_autoptr(ImgJob) ended = img_queue_get(service, queued->id, error);
    if (!ended)
        return NULL;
    if (!json_is_object(ended->result))
        return img_fail_null(
            error, IMG_ERROR_UNAVAILABLE, "%s",
            img_text_or(service->troubles[IMG_TROUBLE_DATABASE], "the night was not recorded"));
    return json_incref(ended->result);
}

static void print(const json_t *result)
{
    print_table(json_object_get(result, "images"), "name key verdict reason", TRUE);
    print_costs(json_object_get(result, "images"));
    print_night(result);
}

const Verb verb_nightly = {.run = run, .print = print};
