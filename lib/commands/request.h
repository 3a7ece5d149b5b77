/* commands/request.h: a command as the API takes it and the job database keeps it:
 * {verb, arguments[], <option>: value}. */
#pragma once

#include "commands/command.h"
#include "core/json.h"

/* Fails with IMG_ERROR_INVALID unless @request is one that a client may send. */
gboolean img_request_check(const json_t *request, GError **error);

/* From one that has passed that check, and may since have gained a "commit" and "stale": {since,
 * why}. The caller owns these two. */
ImgCommand *img_request_read(const json_t *request);

/* With only the options that the API takes. */
json_t *img_request_write(const ImgCommand *command);
