/* http/retry.h: trying again after a transient fault, with growing pauses.
 *
 *     ImgRetry retry = {0};
 *     do { ... } while (img_retry_again(&retry, task, &cause));
 */
#pragma once

#include "http/http.h"

typedef struct {
    guint attempts; /* How many to make; 0 is five. */
    guint failures;
    double asked;    /* The pause that a server asked for, in seconds. */
    gboolean unsent; /* The last failure was a login's, so the server took none of the body. */
} ImgRetry;

/* If *@cause is transient and attempts remain: pauses, clears it and returns TRUE. Otherwise
 * leaves the final error, if any, in *@cause; that one is never transient, so retries do not nest.
 * The first pause is 0.5 s, or $IMGCTL_RETRY_MS. */
gboolean img_retry_again(ImgRetry *retry, ImgTask *task, GError **cause);

/* Whether an HTTP status is one that may pass. */
gboolean img_retry_suits_status(int status);

/* Takes note of a Retry-After header. */
void img_retry_heed(ImgRetry *retry, const ImgResponse *response);
