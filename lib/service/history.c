#include "service/history.h"

#include "core/clock.h"
#include "core/text.h"
#include "files/git.h"
#include "pipeline/plan.h"
#include "service/nightly.h"
#include "service/schedule.h"
#include "verify/packages.h"

#define SUMMARY "SELECT id, verb, state, status, finished, summary_json FROM jobs "
#define OUTCOME                                                                                    \
    "SELECT job, submitted, detail_json, packages_json FROM outcomes JOIN jobs ON job = id WHERE " \
    "name = ?1 "

/* Each image's newest outcome since the last whole night. One that took only some of the images,
 * such as a retry, says nothing of the rest. */
#define NIGHTS "FROM jobs WHERE verb = 'nightly' AND finished IS NOT NULL"
#define LAST_NIGHT NIGHTS " ORDER BY id DESC LIMIT 1"
#define EACH_IMAGE                                                                                 \
    "FROM (SELECT name, max(job) AS job, status, seconds FROM outcomes WHERE job IN (SELECT "      \
    "id " NIGHTS " AND id >= coalesce((SELECT id " NIGHTS                                          \
    " AND json_array_length(request_json, '$.arguments') = 0"                                      \
    " ORDER BY id DESC LIMIT 1), 0)) GROUP BY name)"

static json_t *summarise(ImgService *service, const char *sql)
{
    json_t *job = img_db_row(service->db, sql, NULL, NULL);
    if (!job)
        return json_null();
    g_autofree char *finished = img_clock_iso(img_json_int(job, "finished"));
    img_json_set(job, "finished", finished);
    json_object_update(job, json_object_get(job, "summary"));
    json_object_del(job, "summary");
    return job;
}

static json_t *live_state(ImgService *service)
{
    IMG_LOCKED(&service->mutex);
    return json_pack("{so so}", "troubles", json_copy(service->troubles), "schedules",
                     service->schedules ? json_deep_copy(service->schedules) : json_array());
}

json_t *img_history_status(ImgService *service, GError **error)
{
    json_t *status =
        img_db_row(service->db,
                   "SELECT (SELECT count(*) FROM jobs WHERE state = 'queued') AS queued,"
                   " (SELECT count(*) FROM jobs WHERE state = 'running') AS running",
                   NULL, error);
    if (!status)
        return NULL;
    g_autofree char *since = service->since ? img_clock_iso(service->since) : NULL;
    json_object_set_new(status, "daemon",
                        since ? json_pack("{ss ss}", "since", since, "version", IMG_VERSION)
                              : json_null());
    json_object_update_new(status, live_state(service));
    img_json_each (json_object_get(status, "schedules"), schedule) {
        g_autofree char *next = img_clock_iso(img_schedule_next(service, schedule));
        img_json_set(schedule, "next", next);
        json_object_del(schedule, "request");
    }
    json_t *nightly =
        summarise(service, SUMMARY
                  "WHERE verb = 'nightly' AND finished IS NOT NULL ORDER BY id DESC LIMIT 1");
    json_t *failure = summarise(service, SUMMARY "WHERE state = 'failed' ORDER BY id DESC LIMIT 1");
    json_object_set(status, "last_failure",
                    img_json_int(failure, "id") > img_json_int(nightly, "id") ? failure
                                                                              : json_null());
    json_object_set_new(status, "still_failing",
                        img_db_rows(service->db,
                                    "SELECT name, job " EACH_IMAGE " WHERE status AND job < ?1",
                                    json_pack("[I]", img_json_int(nightly, "id")), NULL));
    json_object_set_new(status, "nightly", nightly);
    g_autoptr(GError) damage = NULL;
    if (!img_db_is_sound(service->db, &damage))
        img_json_set(json_object_get(status, "troubles"), "database", damage->message);
    json_decref(failure);
    return status;
}

/* Where in git the ingredients that differ are written down. */
static ImgList *changed_paths(const json_t *before, const json_t *after)
{
    ImgList *paths = img_list_new();
    img_json_each_member (after, input, hash) {
        g_auto(GStrv) component = img_text_capture("component (.+?)(?:-r?[0-9].*)?", input);
        if (json_equal(hash, json_object_get(before, input)))
            continue;
        if (component)
            img_list_addf(paths, "images/components/%s", component[0]);
        else if (img_text_matches("Dockerfile|build context", input))
            img_list_add(paths, ".");
        else
            img_list_add(paths, img_text_is(input, "base image") ? IMG_LOCK_PATH : input);
    }
    /* With the same recipe, it is the checks or the catalog that changed. */
    img_list_add(paths, img_count(paths) ? "images/runtime" : "images");
    if (!json_equal(json_object_get(before, "entry"), json_object_get(after, "entry")))
        img_list_add(paths, IMG_CATALOG_PATH);
    return paths;
}

static json_t *find_commits(ImgService *service, const json_t *before, const json_t *after)
{
    const char *from = img_json_text(before, "commit"), *to = img_json_text(after, "commit");
    if (!from || !to)
        return NULL;
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(service->home, NULL, NULL);
    g_autoptr(json_t) settings =
        workspace ? json_incref(workspace->settings) : img_service_settings(service);
    g_autofree char *checkout = img_nightly_checkout(service, settings);
    g_autoptr(ImgList) paths =
        changed_paths(json_object_get(before, "inputs"), json_object_get(after, "inputs"));
    g_autoptr(GPtrArray) commits = NULL;
    if (checkout)
        commits = img_git_log(checkout, from, to, paths, NULL);
    if (!commits)
        commits = img_git_log(service->home, from, to, paths, NULL);
    if (!commits)
        return NULL;
    json_t *described = json_array();
    img_foreach (const ImgCommit *, commit, commits)
        json_array_append_new(described, json_pack("{ss so so}", "commit", commit->id, "summary",
                                                   img_json_string(commit->summary), "author",
                                                   img_json_string(commit->author)));
    return described;
}

static json_t *find_changes(ImgService *service, const char *name, const json_t *good,
                            const json_t *bad)
{
    json_t *before = json_object_get(good, "detail"), *after = json_object_get(bad, "detail");
    g_autofree char *recipe = json_object_get(after, "inputs")
                                  ? img_plan_explain_change(json_object_get(before, "inputs"),
                                                            json_object_get(after, "inputs"))
                                  : NULL;
    gboolean moved =
        img_json_text(after, "base", "digest") &&
        !json_equal(img_json_get(before, "base", "digest"), img_json_get(after, "base", "digest"));
    /* A night that built nothing has listed no packages, so go back to the last that did. */
    g_autoptr(json_t) listed =
        img_db_row(service->db,
                   OUTCOME "AND outcomes.status = 0 AND job < ?2 AND packages_json IS NOT NULL "
                           "ORDER BY job DESC LIMIT 1",
                   json_pack("[sI]", name, img_json_int(bad, "job")), NULL);
    gboolean comparable = listed && json_is_array(json_object_get(bad, "packages"));
    return json_pack("{so? ss? so? so?}", "base",
                     moved ? json_pack("{sO sO}", "before", json_object_get(before, "base"),
                                       "after", json_object_get(after, "base"))
                           : NULL,
                     "recipe", img_text_or(recipe, NULL), "commits",
                     find_commits(service, before, after), "packages",
                     comparable ? img_packages_diff(json_object_get(listed, "packages"),
                                                    json_object_get(bad, "packages"))
                                : NULL);
}

static json_t *refuse_name(ImgService *service, const char *name, GError **error)
{
    g_autoptr(json_t) known = img_db_row(
        service->db, "SELECT json_group_array(DISTINCT name) AS names_json FROM outcomes", NULL,
        NULL);
    const char *nearest = img_text_nearest(name, json_object_get(known, "names"));
    return img_fail_null(error, IMG_ERROR_NOT_FOUND, "no job has built '%s'; %s%s", name,
                         nearest ? "the nearest is " : "see 'imgctl list'", nearest ? nearest : "");
}

json_t *img_history_why(ImgService *service, const char *written, GError **error)
{
    g_autofree char *folded = img_catalog_fold(written), *name = g_utf8_make_valid(folded, -1);
    g_autoptr(json_t) last =
        img_db_row(service->db, OUTCOME "ORDER BY job DESC LIMIT 1", json_pack("[s]", name), NULL);
    if (!last)
        return refuse_name(service, name, error);
    json_t *why = json_pack("{ss sO sO sn sn}", "name", name, "job", json_object_get(last, "job"),
                            "outcome", json_object_get(last, "detail"), "last_pass", "changes");
    g_autoptr(json_t) good = img_db_row(
        service->db,
        OUTCOME "AND outcomes.status = 0 AND verdict IS NOT NULL ORDER BY job DESC LIMIT 1",
        json_pack("[s]", name), NULL);
    if (!good)
        return why;
    g_autofree char *when = img_clock_iso(img_json_int(good, "submitted"));
    json_object_set_new(why, "last_pass",
                        json_pack("{sO ss sO? sO?}", "job", json_object_get(good, "job"), "time",
                                  when, "key", img_json_get(good, "detail", "key"), "commit",
                                  img_json_get(good, "detail", "commit")));
    if (img_json_int(good, "job") != img_json_int(last, "job"))
        json_object_set_new(why, "changes", find_changes(service, name, good, last));
    return why;
}

json_t *img_history_nights(ImgService *service, int nights, GError **error)
{
    return img_db_rows(service->db,
                       "SELECT job, submitted, name, outcomes.status, action, verdict, seconds, "
                       "size FROM outcomes JOIN"
                       " (SELECT id, submitted FROM jobs WHERE verb = 'nightly' AND finished IS "
                       "NOT NULL ORDER BY id DESC LIMIT ?1)"
                       " ON job = id ORDER BY job, name",
                       json_pack("[i]", nights), error);
}

static void add_metric(GString *text, const char *name, const char *help, const json_t *rows,
                       const char *label)
{
    g_string_append_printf(text, "# HELP imgd_%s %s\n# TYPE imgd_%s gauge\n", name, help, name);
    img_json_each (rows, row) {
        g_autofree char *quoted = label ? img_json_dump(json_object_get(row, label)) : NULL,
                        *value = img_json_dump(json_object_get(row, "value"));
        g_autofree char *labels = label ? g_strdup_printf("{%s=%s}", label, quoted) : g_strdup("");
        g_string_append_printf(text, "imgd_%s%s %s\n", name, labels, value);
    }
}

char *img_history_metrics(ImgService *service, GError **error)
{
    static const char *const metrics[][4] = {
        {"jobs", "Jobs in the history, by state.", "state",
         "SELECT column1 AS state, (SELECT count(*) FROM jobs WHERE state = column1) AS value FROM "
         "(VALUES ('queued'), ('running'), ('done'), ('failed'), ('cancelled'))"},
        {"nightly_status", "The exit status of the last nightly, or of an image that still fails.",
         NULL,
         "SELECT coalesce(nullif(status, 0), (SELECT min(status) " EACH_IMAGE
         " WHERE status), 0) AS value " LAST_NIGHT},
        {"nightly_finished_timestamp_seconds", "When the last nightly ended.", NULL,
         "SELECT finished / 1000000 AS value " LAST_NIGHT},
        {"image_status", "Each image's exit status in its last nightly.", "name",
         "SELECT name, status AS value " EACH_IMAGE},
        {"image_duration_seconds", "The time spent on each image in its last nightly.", "name",
         "SELECT name, seconds AS value " EACH_IMAGE},
    };
    g_autoptr(GString) text = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(metrics); i++) {
        g_autoptr(json_t) rows = img_db_rows(service->db, metrics[i][3], NULL, error);
        if (!rows)
            return NULL;
        add_metric(text, metrics[i][0], metrics[i][1], rows, metrics[i][2]);
    }
    return g_string_free(g_steal_pointer(&text), FALSE);
}
