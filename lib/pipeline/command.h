/* pipeline/command.h: the product's commands, as functions from a request to a result.
 *
 * A request is {verb, arguments[], <option>: value}, with options named as on the command line but
 * with '_' for '-'. It comes from imgctl's options or from imgd's API, and the result is what
 * --json prints, so both programs do and say the same. */
#pragma once

#include "pipeline/session.h"

/* Fills @result. It may hold a "status" of its own, and also holds what was known at a failure. */
typedef gboolean (*ImgCommand)(ImgSession *session, ImgTask *task, json_t *result, GError **error);

/* Opens the workspace in @home (or its @copy, or the request's "rev") and runs @command. Always
 * returns a result, with a "status", and an "error" if the command as a whole failed. */
json_t *img_command_run(ImgCommand command, const char *home, const char *copy,
                        const json_t *request, const ImgShared *shared, ImgTask *task);

gboolean img_command_explain(ImgSession *session, ImgTask *task, json_t *result, GError **error);
gboolean img_command_resolve(ImgSession *session, ImgTask *task, json_t *result, GError **error);
gboolean img_command_render(ImgSession *session, ImgTask *task, json_t *result, GError **error);
gboolean img_command_list(ImgSession *session, ImgTask *task, json_t *result, GError **error);
gboolean img_command_plan(ImgSession *session, ImgTask *task, json_t *result, GError **error);
gboolean img_command_ref(ImgSession *session, ImgTask *parent, json_t *result, GError **error);
gboolean img_command_build(ImgSession *session, ImgTask *task, json_t *result, GError **error);
gboolean img_command_test(ImgSession *session, ImgTask *parent, json_t *result, GError **error);
gboolean img_command_inventory(ImgSession *session, ImgTask *task, json_t *result, GError **error);
gboolean img_command_diff(ImgSession *session, ImgTask *task, json_t *result, GError **error);
gboolean img_command_doctor(ImgSession *session, ImgTask *task, json_t *result, GError **error);

/* For the commands themselves. */
const char *img_command_argument(const ImgSession *session, gsize index);
/* What the arguments select. */
json_t *img_command_names(const ImgSession *session, GError **error);

/* Folds the statuses of @items into that of @result. */
void img_command_combine(json_t *result, const json_t *items);

/* Lists @subject in @failures under its cause, and returns that group, borrowed. */
json_t *img_command_add_failure(json_t *failures, const char *subject, const char *message,
                                json_int_t status);

/* Says the spec's warnings. */
void img_command_warn(ImgTask *task, const ImgSpec *spec);
