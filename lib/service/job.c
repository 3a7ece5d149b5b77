#include "service/job.h"

#include "commands/request.h"
#include "commands/result.h"
#include "core/text.h"

const char *const IMG_JOB_STATES[] = {"queued", "running", "done", "failed", "cancelled", NULL};

static void failure_free(ImgJobFailure *failure)
{
    img_array_free(failure->subjects);
    g_free(failure);
}

ImgJobSummary img_job_summary_read(const json_t *result)
{
    const json_t *counts = json_object_get(result, "counts");
    ImgJobSummary summary = {.error = img_json_text(result, "error"),
                             .reproduce = img_json_text(result, "reproduce"),
                             .failures = img_array_new(failure_free),
                             .warnings = img_json_to_list(json_object_get(result, "warnings")),
                             .news = img_json_to_list(json_object_get(result, "news")),
                             .has_counts = counts != NULL,
                             .built = (int)img_json_int(counts, "built"),
                             .tested = (int)img_json_int(counts, "tested"),
                             .unchanged = (int)img_json_int(counts, "unchanged"),
                             .failed = (int)img_json_int(counts, "failed")};
    img_json_each (json_object_get(result, "failures"), item) {
        g_ptr_array_add(summary.failures,
                        img_new(ImgJobFailure, img_json_text(item, "cause"),
                                img_json_text(item, "detail"), img_json_text(item, "reproduce"),
                                img_json_is(item, "fault", "host"),
                                img_json_to_list(json_object_get(item, "images"))));
    }
    return summary;
}

void img_job_summary_clear(ImgJobSummary *summary)
{
    img_array_free(summary->failures);
    img_array_free(summary->warnings);
    img_array_free(summary->news);
}

static ImgJob *read_job(json_t *row)
{
    json_t *request = json_object_get(row, "request");
    return img_new(
        ImgJob, .id = img_json_int(row, "id"), .verb = img_verb_find(img_json_text(row, "verb")),
        .command = request ? img_request_read(request) : NULL,
        .origin = img_json_text(row, "origin"), .fingerprint = img_json_text(row, "fingerprint"),
        .snapshot = img_json_text(row, "snapshot"),
        .state = img_text_choice(IMG_JOB_STATES, img_json_text(row, "state")),
        .status = (ImgStatus)img_json_int(row, "status"), .wanted = img_json_int(row, "wanted"),
        .submitted = img_json_int(row, "submitted"), .started = img_json_int(row, "started"),
        .finished = img_json_int(row, "finished"),
        .summary = img_job_summary_read(json_object_get(row, "summary")), .request = request,
        .result = json_object_get(row, "result"), .row = json_incref(row));
}

GPtrArray *img_job_select(ImgDb *db, const char *sql, json_t *values, GError **error)
{
    g_autoptr(json_t) rows = img_db_rows(db, sql, values, error);
    GPtrArray *jobs = rows ? img_array_new(img_job_free) : NULL;
    img_json_each (rows, row)
        g_ptr_array_add(jobs, read_job(row));
    return jobs;
}

ImgJob *img_job_first(ImgDb *db, const char *sql, json_t *values, GError **error)
{
    g_autoptr(GPtrArray) jobs = img_job_select(db, sql, values, error);
    return img_count(jobs) > 0 ? g_ptr_array_steal_index(jobs, 0) : NULL;
}

ImgJob *img_job_get(ImgDb *db, gint64 id, gboolean with_result, GError **error)
{
    const char *sql = with_result ? "SELECT " IMG_JOB_COLUMNS
                                    ", result_json FROM jobs WHERE id = ?1"
                                  : IMG_JOBS "WHERE id = ?1";
    ImgJob *job = img_job_first(db, sql, json_pack("[I]", (json_int_t)id), error);
    if (!job && error && !*error)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "there is no job %" G_GINT64_FORMAT, id);
    return job;
}

void img_job_free(ImgJob *job)
{
    if (!job)
        return;
    g_clear_pointer(&job->command, img_command_free);
    img_job_summary_clear(&job->summary);
    json_decref(job->row);
    g_free(job);
}

json_t *img_job_write(const ImgJob *job)
{
    if (!job)
        return NULL;
    json_t *written = json_copy(job->row);
    img_result_set_time(written, "submitted", job->submitted);
    img_result_set_time(written, "started", job->started);
    img_result_set_time(written, "finished", job->finished);
    static const char *const internal[] = {"fingerprint", "snapshot", "wanted", "summary"};
    for (gsize i = 0; i < G_N_ELEMENTS(internal); i++)
        json_object_del(written, internal[i]);
    return written;
}

json_t *img_job_write_summary(const ImgJob *job)
{
    if (!job)
        return json_null();
    json_t *written = img_job_write(job);
    json_object_del(written, "started");
    json_object_update(written, json_object_get(job->row, "summary"));
    return written;
}
