/* service/webhook.h: telling a chat room how the night went. */
#pragma once

#include "core/json.h"

/* Posts {"text": ...}, as Slack takes it, to the URL in the variable that nightly.webhook_env names
 * (by default IMGCTL_WEBHOOK). Does nothing if that is not set. No error holds the URL's path. */
gboolean img_webhook_send(const json_t *settings, const json_t *night, GError **error);
