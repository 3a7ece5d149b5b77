#include "service/queue.h"

#include "commands/request.h"
#include "core/canonical.h"
#include "core/clock.h"
#include "core/text.h"
#include "files/disk.h"
#include "files/git.h"
#include "service/jobfleet.h"
#include "service/sharing.h"
#include "service/snapshot.h"
#include "service/syncs.h"

#include <sys/stat.h>

#define ACTIVE "state IN ('queued', 'running')"
#define LONGEST_GAP ((gint64)2 * 86400 * G_USEC_PER_SEC)

enum { QUEUE_LIMIT = 1000, FINGERPRINT_LENGTH = 32 };

/* The request says how old its catalog is, so that it undoes nothing that newer ones have done. */
static char *use_last_good(ImgService *service, json_t *request, const GError *cause)
{
    g_autofree char *folder = img_service_good_copy(service);
    struct stat status = {0};
    (void)stat(folder, &status);
    json_object_set_new(request, "stale",
                        json_pack("{sI so}", "since", (json_int_t)status.st_mtime * G_USEC_PER_SEC,
                                  "why", img_json_string(cause->message)));
    return g_path_get_basename(folder);
}

/* With the mutex held. */
static ImgJob *enqueue(ImgService *service, json_t *request, const char *fingerprint,
                       const char *origin, const char *snapshot, GError **error)
{
    gint64 waiting =
        img_db_number(service->db, "SELECT count(*) FROM jobs WHERE state = 'queued'", NULL, error);
    if (waiting < 0)
        return NULL;
    if (waiting >= QUEUE_LIMIT)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "the queue is at its limit of %d jobs",
                             QUEUE_LIMIT);
    if (!img_db_run(service->db,
                    "INSERT INTO jobs (verb, origin, fingerprint, state, wanted, submitted, "
                    "snapshot, request_json) VALUES (?1, ?2, ?3, 'queued', 1, ?4, ?5, ?6)",
                    json_pack("[sssIsO]", img_json_text(request, "verb"), origin, fingerprint,
                              (json_int_t)img_clock_now(), snapshot, request),
                    error))
        return NULL;
    ImgJob *job = img_job_first(service->db, IMG_JOBS "ORDER BY id DESC LIMIT 1", NULL, error);
    if (job && !img_text_is(snapshot, service->newest_snapshot)) {
        if (service->newest_snapshot)
            service->first_on_snapshot = job->id;
        img_text_assign(&service->newest_snapshot, snapshot);
    }
    return job;
}

/* A schedule's run is always a job of its own: it could neither tell when another's had ended, nor
 * leave that one free to be cancelled. */
static ImgJob *join_or_enqueue(ImgService *service, json_t *request, const char *fingerprint,
                               const char *origin, const char *snapshot, GError **error)
{
    gboolean may_join = img_text_is(origin, IMG_ORIGIN_PERSON);
    g_autoptr(ImgCommand) command = img_request_read(request);
    g_autofree char *inputs = NULL;
    if (may_join)
        inputs = img_sharing_resolve(service, command, fingerprint, snapshot);
    IMG_LOCKED(&service->mutex);
    gint64 joined = 0;
    if (may_join)
        joined = img_sharing_join(service, fingerprint, snapshot, inputs);
    if (!joined)
        return enqueue(service, request, fingerprint, origin, snapshot, error);
    return img_job_get(service->db, joined, FALSE, error);
}

/* A branch may move before the job's turn comes. */
static gboolean fix_revision(const ImgService *service, json_t *request, GError **error)
{
    if (!img_json_text(request, "rev"))
        return TRUE;
    g_autofree char *commit = img_git_commit(service->home, img_json_text(request, "rev"), error);
    img_json_set(request, "rev", commit);
    return commit != NULL;
}

static char *fingerprint_of(const json_t *request, const char *snapshot)
{
    g_autoptr(json_t) work = json_copy((json_t *)request);
    json_object_del(work, "jobs");
    g_autofree char *text = img_json_dump(work);
    return img_canonical_hash(FINGERPRINT_LENGTH, "[%r,%s]", text, snapshot);
}

ImgJob *img_queue_submit(ImgService *service, const json_t *asked, const char *origin,
                         GError **error)
{
    if (!img_request_check(asked, error) || !img_db_is_sound(service->db, error))
        return NULL;
    g_autoptr(json_t) request = json_deep_copy(asked);
    img_json_ensure(request, "arguments", json_array);
    if (!fix_revision(service, request, error))
        return NULL;

    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgSnapshot) taken = img_snapshot_take(service, &cause);
    g_autofree char *snapshot = taken ? g_strdup(taken->name) : NULL;
    if (!img_text_is(origin, IMG_ORIGIN_PERSON) || img_json_is(request, "verb", "nightly")) {
        img_service_set_trouble(service, IMG_TROUBLE_CATALOG, cause);
        if (!snapshot)
            snapshot = use_last_good(service, request, cause);
    }
    if (!snapshot)
        return img_pass_on_null(error, cause);

    g_autofree char *fingerprint = fingerprint_of(request, snapshot);
    if (taken && taken->commit)
        img_json_set(request, "commit", taken->commit);
    ImgJob *job = join_or_enqueue(service, request, fingerprint, origin, snapshot, error);
    img_service_wake(service);
    return job;
}

ImgJob *img_queue_get(ImgService *service, gint64 id, GError **error)
{
    g_autoptr(ImgJob) job = img_job_get(service->db, id, TRUE, error);
    if (job && !job->finished && !img_db_is_sound(service->db, error))
        return NULL; /* It may never be recorded as ended. */
    return g_steal_pointer(&job);
}

gboolean img_queue_is_active(ImgService *service, gint64 id)
{
    gint64 found = img_db_number(service->db, "SELECT id FROM jobs WHERE id = ?1 AND " ACTIVE,
                                 json_pack("[I]", (json_int_t)id), NULL);
    return found > 0 && img_db_is_sound(service->db, NULL);
}

GPtrArray *img_queue_active(ImgService *service)
{
    return img_job_select(service->db,
                          "SELECT id, verb, state, fingerprint FROM jobs WHERE " ACTIVE
                          " ORDER BY state = 'queued', origin != '" IMG_ORIGIN_PERSON "', id",
                          NULL, NULL);
}

gboolean img_queue_cancel(ImgService *service, gint64 id, gboolean only_for_caller, GError **error)
{
    IMG_LOCKED(&service->mutex);
    if (!img_db_run(service->db,
                    "UPDATE jobs SET wanted = max(?2 * (wanted - 1), 0) WHERE id = ?1 AND " ACTIVE,
                    json_pack("[Ii]", (json_int_t)id, only_for_caller), error))
        return FALSE;
    g_autoptr(ImgJob) job = img_job_get(service->db, id, FALSE, error);
    if (!job || job->finished || job->wanted > 0)
        return job != NULL;
    const ImgRunning *running = g_hash_table_lookup(service->running, GSIZE_TO_POINTER(id));
    if (running) {
        img_task_cancel(running->task);
        return TRUE;
    }
    g_autoptr(json_t) result =
        json_pack("{si ss}", "status", IMG_STATUS_CANCELLED, "error", "cancelled");
    return img_queue_finish(service, id, result, error);
}

ImgJob *img_queue_retry(ImgService *service, gint64 id, gboolean failed_only, GError **error)
{
    g_autoptr(ImgJob) job = img_queue_get(service, id, error);
    if (!job)
        return NULL;
    if (failed_only && job->status == IMG_STATUS_OK)
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "nothing has failed in job %" G_GINT64_FORMAT, id);
    g_autoptr(json_t) request = json_copy(job->request);
    json_object_del(request, "commit");
    json_object_del(request, "stale");
    g_autoptr(ImgList) failed = img_db_texts(
        service->db, "SELECT name FROM outcomes WHERE job = ?1 AND status ORDER BY rowid",
        json_pack("[I]", (json_int_t)id));
    if (failed_only && failed->len > 0) {
        json_object_set_new(request, "arguments", img_json_from_list(failed));
        json_object_del(request, "all");
    }
    return img_queue_submit(service, request, IMG_ORIGIN_PERSON, error);
}

static ImgJobState state_after(json_int_t status)
{
    if (status == IMG_STATUS_OK)
        return IMG_JOB_DONE;
    return status == IMG_STATUS_CANCELLED ? IMG_JOB_CANCELLED : IMG_JOB_FAILED;
}

/* The outcome takes over what earlier jobs found of its digest, since they are forgotten first. */
static json_t *outcome_values(ImgDb *db, gint64 id, json_t *image)
{
    double seconds = 0;
    img_json_each_member (json_object_get(image, "seconds"), stage, spent)
        seconds += json_number_value(spent);
    g_autoptr(json_t) brief = json_copy(image);
    json_object_del(brief, "packages");
    g_autoptr(json_t) detail = json_deep_copy(brief);
    img_job_fleet_complete(db, id, detail);
    return json_pack("[I O I O? O? f O? O O?]", (json_int_t)id, json_object_get(image, "name"),
                     img_json_int(image, "status"), json_object_get(image, "action"),
                     json_object_get(image, "verdict"), seconds, json_object_get(image, "size"),
                     detail, json_object_get(image, "packages"));
}

/* A copy of @result for the job's own row, since the outcomes hold the packages. */
static json_t *without_packages(const json_t *result)
{
    json_t *copy = json_deep_copy(result);
    img_json_each (json_object_get(copy, "images"), image)
        json_object_del(image, "packages");
    json_object_del(copy, "packages");
    return copy;
}

gboolean img_queue_finish(ImgService *service, gint64 id, const json_t *result, GError **error)
{
    g_autoptr(json_t) outcomes = json_array();
    img_json_each (json_object_get(result, "images"), image)
        json_array_append_new(outcomes, outcome_values(service->db, id, image));
    if (!img_db_run_each(
            service->db,
            "INSERT OR REPLACE INTO outcomes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)", outcomes,
            error))
        return FALSE;
    json_int_t status = img_json_int(result, "status");

    /* What `status` shows is kept apart, so that it need not read a whole result. */
    const json_t *failed_tag = img_json_find(json_object_get(result, "tags"), "action", "failed");
    const json_t *failed = json_object_get(result, "error") ? result : failed_tag;
    json_t *summary = json_pack(
        "{sO* sO* sO* sO* sO* sO*}", "failures", json_object_get(result, "failures"), "error",
        json_object_get(failed, "error"), "reproduce", json_object_get(result, "reproduce"),
        "counts", json_object_get(result, "counts"), "warnings",
        json_object_get(result, "warnings"), "news", json_object_get(result, "news"));
    json_object_set_new(summary, "sync", img_syncs_summarise(service, id, result));
    gboolean recorded = img_db_run(
        service->db,
        "UPDATE jobs SET state = ?2, status = ?3, finished = ?4, summary_json = ?5, "
        "result_json = ?6, snapshot = NULL WHERE id = ?1",
        json_pack("[I s I I o o]", (json_int_t)id, IMG_JOB_STATES[state_after(status)], status,
                  (json_int_t)img_clock_now(), summary, without_packages(result)),
        error);
    service->jobs_ended++;
    return recorded;
}

/* The first job that is younger than @age, in microseconds. A clock may jump, so no gap between two
 * jobs counts as more than a small part of that, or twice the usual gap. */
static gint64 find_first_young(ImgService *service, gint64 age)
{
    gint64 now = img_clock_now();
    gint64 by_clock = img_db_number(
        service->db,
        "SELECT coalesce((SELECT id FROM jobs WHERE submitted >= ?1 ORDER BY id LIMIT 1),"
        " (SELECT max(id) FROM jobs))",
        json_pack("[I]", (json_int_t)(now - age)), NULL);
    if (by_clock == img_db_number(service->db, "SELECT min(id) FROM jobs", NULL, NULL))
        return by_clock;
    gint64 by_gaps = img_db_number(
        service->db,
        "WITH gaps AS (SELECT id, max(0, lead(submitted, 1, ?1) OVER (ORDER BY id) - submitted) AS "
        "gap FROM jobs),"
        " usual AS (SELECT gap FROM gaps ORDER BY gap LIMIT 1 OFFSET (SELECT (count(*) - 1) / 2 "
        "FROM gaps))"
        " SELECT min(id) AS id FROM (SELECT id, sum(min(gaps.gap, max(?2, 2 * usual.gap)))"
        " OVER (ORDER BY id DESC) AS age FROM gaps, usual) WHERE age <= ?3",
        json_pack("[III]", (json_int_t)now, (json_int_t)MIN(age / 2, LONGEST_GAP), (json_int_t)age),
        NULL);
    return MIN(by_clock, by_gaps);
}

void img_queue_tidy(ImgService *service)
{
    g_autoptr(ImgSettings) settings = img_service_settings(service);
    /* Ids only grow, so all that is too old lies before the first job that is not. */
    gint64 first_young = find_first_young(service, settings->daemon.keep_for * G_USEC_PER_SEC);
    g_autoptr(GPtrArray) forgotten = img_job_select(
        service->db,
        "SELECT id FROM jobs WHERE finished IS NOT NULL"
        " AND id < max((SELECT max(id) + 1 - ?1 FROM jobs), ?2)",
        json_pack("[II]", (json_int_t)settings->daemon.keep_jobs, (json_int_t)first_young), NULL);
    g_autoptr(json_t) ids = json_array();
    img_foreach (const ImgJob *, job, forgotten)
        json_array_append_new(ids, json_pack("[I]", (json_int_t)job->id));
    gboolean deleted = img_db_run_each(service->db, "DELETE FROM jobs WHERE id = ?1", ids, NULL);
    img_foreach (const ImgJob *, job, deleted ? forgotten : NULL) {
        g_autofree char *logs = img_service_path(service, "logs/%" G_GINT64_FORMAT, job->id);
        img_disk_remove(logs);
    }
    img_snapshot_tidy(service);
}
