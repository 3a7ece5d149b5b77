#include "http/retry.h"

#include "core/units.h"

#include <curl/curl.h>

enum { ATTEMPTS = 5, FIRST_PAUSE_MS = 500, LONGEST_PAUSE_S = 120 };

gboolean img_retry_again(ImgRetry *retry, ImgTask *task, GError **cause)
{
    if (!img_error_is(*cause, IMG_ERROR_TRANSIENT))
        return FALSE;
    guint attempts = retry->attempts ? retry->attempts : ATTEMPTS;
    if (++retry->failures >= attempts || retry->asked > LONGEST_PAUSE_S) {
        (*cause)->code = IMG_ERROR_UNAVAILABLE;
        if (retry->asked > LONGEST_PAUSE_S)
            img_error_append(cause, " (it asks for a wait of %.0f s)", retry->asked);
        else
            img_error_append(cause, " (tried %u times)", retry->failures);
        return FALSE;
    }
    gint64 pause_ms = img_units_number(g_getenv("IMGCTL_RETRY_MS"), FIRST_PAUSE_MS)
                      << (retry->failures - 1);
    double pause = (double)pause_ms / 1000 * g_random_double_range(0.75, 1.25);
    pause = MAX(pause, retry->asked);
    retry->asked = 0;
    img_task_say(task, IMG_EVENT_STEP, "trying again in %.1f s: %s", pause, (*cause)->message);
    g_clear_error(cause);
    return img_task_sleep(task, pause, cause);
}

gboolean img_retry_suits_status(int status)
{
    return status == 408 || status == 429 || (status >= 500 && status != 501);
}

void img_retry_heed(ImgRetry *retry, const ImgResponse *response)
{
    const char *after = img_response_header(response, "retry-after");
    if (!after)
        return;
    gint64 seconds = img_units_number(after, -1);
    retry->asked = (double)(seconds >= 0 ? seconds : curl_getdate(after, NULL) - time(NULL));
}
