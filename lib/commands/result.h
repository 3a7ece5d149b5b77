/* commands/result.h: what the stages return, as JSON. A field that has been released stays.  */
#pragma once

#include "core/json.h"
#include "plan/plan.h"
#include "sync/sync.h"
#include "verify/outcome.h"

/* A result's "error" and its exit "status". A NULL @error sets nothing. */
void img_result_set_error(json_t *result, const GError *error);
json_t *img_result_of_error(const GError *error);

/* Combines @status with that of @result. */
void img_result_add_status(json_t *result, ImgStatus status);

/* Combines the status of each of @items with that of @result. */
void img_result_add_statuses(json_t *result, const json_t *items);

/* Adds to the "warnings" that @result has. */
void img_result_warn(json_t *result, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Sets the member @key, unless @text is NULL. */
void img_result_set_known(json_t *result, const char *key, const char *text);

/* Sets @key to @time as img_clock_iso() writes it, or to null for 0. */
void img_result_set_time(json_t *result, const char *key, gint64 time);

/* Sets "platform", unless @platform is NULL. */
void img_result_set_platform(json_t *result, const ImgPlatform *platform);

json_t *img_result_of_problems(const GPtrArray *problems);
json_t *img_result_of_spec(const ImgWorkspace *workspace, const ImgSpec *spec);
json_t *img_result_of_base(const ImgTarget *target); /* Null for NULL. */
json_t *img_result_of_plan(const ImgPlan *plan);
json_t *img_result_of_changes(const GPtrArray *package_changes);
json_t *img_result_of_sync(const ImgSyncResult *synced);

/* Appends each ImgChange of @changes to @list, with the number of its @group unless that is 0. */
void img_result_add_changes(json_t *list, const GPtrArray *changes, gsize group);

void img_result_set_outcome(json_t *result, const ImgOutcome *outcome);
void img_result_set_artifact(json_t *result, const ImgArtifact *artifact);
void img_result_set_cost(json_t *result, const ImgCost *cost);

/* Lists @subject in the result's "failures", with all that the same cause has stopped. @log and
 * @reproduce may be NULL. */
void img_result_add_failure(json_t *result, const char *subject, const GError *error,
                            const char *log, const char *reproduce);

/* Of ImgPackage: the "packages" that a job's outcome has stored. */
GPtrArray *img_result_read_packages(const json_t *packages);
