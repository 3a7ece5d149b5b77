#include "service/webhook.h"

#include "core/text.h"
#include "core/units.h"
#include "http/retry.h"
#include "service/job.h"

enum { TIME_LIMIT_S = 60, STALL_LIMIT_S = 10, LINE_LIMIT = 20 };

static char *summarise(const json_t *night)
{
    g_auto(ImgJobSummary) summary = img_job_summary_read(night);
    g_autoptr(GString) text = g_string_new(NULL);
    int held = 0;
    img_json_each (json_object_get(night, "images"), image)
        held += img_json_text(image, "held") != NULL;
    g_autofree char *holds =
        held ? g_strdup_printf(", with %d held by a rollback", held) : g_strdup("");
    g_string_printf(
        text, "imgd on %s: the night was %s%s. %d built, %d tested, %d unchanged, %d failed.",
        g_get_host_name(), img_json_int(night, "status") == IMG_STATUS_OK ? "green" : "red", holds,
        summary.built, summary.tested, summary.unchanged, summary.failed);
    g_autofree char *cost = img_units_size(img_json_int(night, "to_pull"));
    if (json_object_get(night, "to_pull"))
        g_string_append_printf(text, " The updates add up to %s to pull.", cost);
    img_foreach (const ImgJobFailure *, failure, summary.failures) {
        if (failure_index == LINE_LIMIT)
            break;
        g_autofree char *subjects = img_list_join(failure->subjects, ", ");
        g_string_append_printf(text, "\n• %s fault in %.600s: %.400s",
                               failure->by_host ? "host" : "image", subjects, failure->cause);
        if (failure->reproduce)
            g_string_append_printf(text, " Reproduce: `%s`", failure->reproduce);
    }
    img_list_each (summary.warnings, warning) {
        if (warning_index < LINE_LIMIT)
            g_string_append_printf(text, "\n• warning: %.600s", warning);
    }
    /* Slack would read <!channel> in a build's output as a call to everyone. */
    g_string_replace(text, "&", "&amp;", 0);
    g_string_replace(text, "<", "&lt;", 0);
    g_string_replace(text, ">", "&gt;", 0);
    g_autoptr(json_t) message = json_pack("{so}", "text", img_json_string(text->str));
    return img_json_dump(message);
}

gboolean img_webhook_send(const char *variable, const json_t *night, GError **error)
{
    const char *url = g_getenv(variable);
    if (!img_text_or(url, NULL))
        return TRUE;
    char *text = summarise(night);
    g_autoptr(GBytes) body = g_bytes_new_take(text, strlen(text));
    g_autoptr(ImgHttp) http = img_http_new(&(ImgHttpOptions){0});
    g_autoptr(ImgTask) task =
        img_task_child(NULL, NULL, TIME_LIMIT_S); /* A night that ran out of time is news too. */
    g_autoptr(GError) cause = NULL;
    ImgRetry retry = {0};
    do {
        ImgRequest request = {
            "POST", url, {"Content-Type: application/json"}, body, .stall_limit = STALL_LIMIT_S};
        g_autoptr(ImgResponse) response = img_http_start(http, task, &request, &cause);
        int status = response ? img_response_status(response) : 0;
        if (status / 100 == 2)
            return TRUE;
        if (response) {
            img_retry_heed(&retry, response);
            g_set_error(&cause, IMG_ERROR,
                        status == 429 || status >= 500 ? IMG_ERROR_TRANSIENT : IMG_ERROR_DENIED,
                        "it answered %d", status);
        }
    } while (img_retry_again(&retry, task, &cause));
    return img_pass_on(error, cause);
}
