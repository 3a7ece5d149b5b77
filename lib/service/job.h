/* service/job.h: a job, as read from the database. */
#pragma once

#include "commands/command.h"
#include "service/db.h"

/* The origin of a job that no schedule has submitted. */
#define IMG_ORIGIN_PERSON "request"

typedef enum {
    IMG_JOB_QUEUED,
    IMG_JOB_RUNNING,
    IMG_JOB_DONE,
    IMG_JOB_FAILED,
    IMG_JOB_CANCELLED
} ImgJobState;

/* The word for each ImgJobState in the database and the API. Ends with NULL. */
extern const char *const IMG_JOB_STATES[];

/* One cause of failure in a job. */
typedef struct {
    const char *cause, *detail, *reproduce;
    gboolean by_host;
    ImgList *subjects; /* The images and steps that it stopped. */
} ImgJobFailure;

/* The main points of a job's result. */
typedef struct {
    const char *error, *reproduce; /* NULL unless the job failed as a whole. */
    GPtrArray *failures;           /* Of ImgJobFailure. */
    ImgList *warnings, *news;
    gboolean has_counts; /* Only a nightly counts its images. */
    int built, tested, unchanged, failed;
} ImgJobSummary;

/* Reads a job's @result, or the summary of it that the database keeps, and borrows its texts. */
ImgJobSummary img_job_summary_read(const json_t *result);
void img_job_summary_clear(ImgJobSummary *summary);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgJobSummary, img_job_summary_clear)

/* A member whose column was not selected is zero, and so is a time that has not come. */
typedef struct {
    gint64 id;
    ImgVerb verb;
    ImgCommand *command;
    const char *origin;      /* IMG_ORIGIN_PERSON, or a schedule's name. */
    const char *fingerprint; /* Equal for equal requests on equal workspaces. */
    const char *snapshot;    /* The name of its copy of the workspace. */
    ImgJobState state;
    ImgStatus status;
    gint64 wanted; /* By how many requests. */
    gint64 submitted, started, finished;
    ImgJobSummary summary;
    json_t *request, *result; /* As they were stored, to be passed on. */
    json_t *row;              /* Owns the texts and JSON above. */
} ImgJob;

/* The columns of an ImgJob, all but the result, which may be large. */
#define IMG_JOB_COLUMNS                                                                            \
    "id, verb, origin, fingerprint, snapshot, state, status, wanted, submitted, started, "         \
    "finished, request_json, summary_json"
#define IMG_JOBS "SELECT " IMG_JOB_COLUMNS " FROM jobs "

/* Of ImgJob: the rows that @sql selects, given @values as for img_db_rows(). */
GPtrArray *img_job_select(ImgDb *db, const char *sql, json_t *values, GError **error);

/* The first job that @sql selects; NULL if there is none, or on failure. */
ImgJob *img_job_first(ImgDb *db, const char *sql, json_t *values, GError **error);

/* The job @id. Fails with IMG_ERROR_NOT_FOUND if there is none. */
ImgJob *img_job_get(ImgDb *db, gint64 id, gboolean with_result, GError **error);

void img_job_free(ImgJob *job); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgJob, img_job_free)

/* The Job of docs/openapi.yaml, with its result if that was selected; NULL for NULL. */
json_t *img_job_write(const ImgJob *job);

/* A job as `status` shows it, with its summary; JSON's null for NULL. */
json_t *img_job_write_summary(const ImgJob *job);
