#include "service/syncs.h"

#include "config/workspace.h"
#include "core/text.h"

/* An older release's summary does not have the sync jobs. A night's whole result does, but it is
 * large, so it is read for only the last few nights. */
#define STEPS                                                                                      \
    "coalesce(json_extract(summary_json, '$.sync'), iif(jobs.id IN (SELECT id FROM jobs WHERE "    \
    "verb = "                                                                                      \
    "'nightly' ORDER BY id DESC LIMIT 7), json_extract(result_json, '$.sync'), NULL))"

/* The status of the sync job ?1 in a job; NULL if it did not run there. */
#define OWN_STATUS                                                                                 \
    "iif(verb = 'sync' AND json_array_length(request_json, '$.arguments') = 1, "                   \
    "iif(json_extract(request_json, '$.arguments[0]') = ?1, status, NULL), "                       \
    "(SELECT json_extract(value, '$.status') FROM json_each(" STEPS ") WHERE key = ?1))"

#define IS_WHOLE_COPY                                                                              \
    "NOT EXISTS (SELECT 1 FROM json_each(request_json) WHERE key IN ('check', 'dry_run', 'tag', "  \
    "'exclude', 'regex', 'versions', 'platform', 'no_referrers', 'without') AND value NOT IN (0, " \
    "'[]'))"

/* The newest job in which the status of the sync job ?1 meets @condition. */
#define LAST_RUN(condition)                                                                        \
    "SELECT id, finished, " OWN_STATUS " AS own FROM jobs WHERE +verb IN ('sync', 'nightly') AND " \
    "finished IS NOT NULL AND own " condition " AND " IS_WHOLE_COPY " ORDER BY id DESC LIMIT 1"

static void sync_free(ImgSyncNow *sync)
{
    img_job_free(sync->last);
    g_free(sync);
}

static const ImgSyncJob *find_entry(const ImgSettings *settings, const char *name)
{
    img_foreach (const ImgSyncJob *, entry, settings ? settings->sync : NULL) {
        if (img_text_is(entry->name, name))
            return entry;
    }
    return NULL;
}

static const char *find_error(const ImgJob *job, const char *name)
{
    g_autofree char *step = g_strconcat("sync ", name, NULL);
    img_foreach (const ImgJobFailure *, failure, job->summary.failures) {
        if (img_list_has(failure->subjects, step))
            return failure->cause;
    }
    return job->summary.error;
}

static gboolean read_runs(ImgDb *db, ImgSyncNow *sync, GError **error)
{
    const char *name = sync->entry->name;
    g_autoptr(json_t) rows =
        img_db_rows(db, LAST_RUN("!= ?2"), json_pack("[si]", name, IMG_STATUS_CANCELLED), error);
    const json_t *last = json_array_get(rows, 0);
    if (!last)
        return rows != NULL;
    sync->last = img_job_get(db, img_json_int(last, "id"), FALSE, error);
    if (!sync->last)
        return FALSE;
    sync->status = (ImgStatus)img_json_int(last, "own");
    if (sync->status == IMG_STATUS_OK) {
        sync->succeeded = sync->last->finished;
        return TRUE;
    }
    sync->error = find_error(sync->last, name);
    g_autoptr(json_t) passed = img_db_rows(db, LAST_RUN("= 0"), json_pack("[s]", name), error);
    sync->succeeded = img_json_int(json_array_get(passed, 0), "finished");
    return passed != NULL;
}

GPtrArray *img_syncs_find(ImgDb *db, const ImgSettings *own, const ImgSettings *nightly,
                          GError **error)
{
    g_autoptr(ImgList) names = img_list_new();
    img_foreach (const ImgSyncJob *, entry, nightly ? nightly->sync : NULL)
        img_list_add_once(names, entry->name);
    /* Without `nightly.git` the two are one catalog, of which @own is the older: all that is still
     * in force of it is its schedules. */
    img_foreach (const ImgSyncJob *, entry, own ? own->sync : NULL) {
        if (entry->when.schedule || own->nightly.git.url)
            img_list_add_once(names, entry->name);
    }

    g_autoptr(GPtrArray) syncs = img_array_new(sync_free);
    img_list_each (names, name) {
        const ImgSyncJob *local = find_entry(own, name), *by_night = find_entry(nightly, name);
        gboolean is_scheduled = local && local->when.schedule;
        ImgSyncNow *sync =
            img_new(ImgSyncNow, .entry = by_night && !is_scheduled ? by_night : local,
                    .is_nightly = by_night && !by_night->when.schedule);
        g_ptr_array_add(syncs, sync);
        if (!read_runs(db, sync, error))
            return NULL;
    }
    return g_steal_pointer(&syncs);
}

static json_t *status_of(const json_t *result)
{
    return json_pack("{sI}", "status", img_json_int(result, "status"));
}

/* `sync` with no argument runs all as one copy, whose failure does not tell which of them failed.
 */
static json_t *summarise_all(ImgService *service, const ImgJob *job, const json_t *result)
{
    g_autofree char *copy = img_service_path(service, "snapshots/%s", job->snapshot);
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(service->home, copy, NULL);
    const GPtrArray *entries = workspace ? workspace->settings->sync : NULL;
    if (img_count(entries) > 1 && img_json_int(result, "status") != IMG_STATUS_OK)
        return NULL;
    json_t *summary = json_object();
    img_foreach (const ImgSyncJob *, entry, entries)
        json_object_set_new(summary, entry->name, status_of(result));
    return summary;
}

json_t *img_syncs_summarise(ImgService *service, gint64 id, const json_t *result)
{
    g_autoptr(ImgJob) job = img_job_get(service->db, id, FALSE, NULL);
    if (!job)
        return NULL;
    if (job->verb == IMG_VERB_SYNC && img_count(job->command->arguments) == 0 && job->snapshot)
        return summarise_all(service, job, result);
    if (job->verb != IMG_VERB_NIGHTLY)
        return NULL;
    json_t *summary = json_object();
    img_json_each_member (json_object_get(result, "sync"), name, step)
        json_object_set_new(summary, name, status_of(step));
    return summary;
}
