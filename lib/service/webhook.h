/* service/webhook.h: telling a chat room how the night went. */
#pragma once

#include "core/json.h"

/* Posts {"text": ...}, as Slack takes it, to the URL in the environment's @variable. Does nothing
 * if that is not set. No error holds the URL's path. */
gboolean img_webhook_send(const char *variable, const json_t *night, GError **error);
