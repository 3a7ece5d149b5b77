#include "service/history.h"

#include "commands/result.h"
#include "core/clock.h"
#include "core/text.h"
#include "files/git.h"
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

static json_t *list_troubles(ImgService *service)
{
    static const char *const kinds[IMG_TROUBLES] = {[IMG_TROUBLE_CATALOG] = "catalog",
                                                    [IMG_TROUBLE_CLOCK] = "clock",
                                                    [IMG_TROUBLE_DATABASE] = "database",
                                                    [IMG_TROUBLE_ENGINE] = "engine",
                                                    [IMG_TROUBLE_SCHEDULE] = "schedule"};
    IMG_LOCKED(&service->mutex);
    json_t *troubles = json_object();
    for (ImgTrouble kind = 0; kind < IMG_TROUBLES; kind++)
        img_result_set_known(troubles, kinds[kind], service->troubles[kind]);
    return troubles;
}

static json_t *list_schedules(ImgService *service)
{
    g_autoptr(ImgSettings) settings = img_service_settings(service);
    g_autoptr(GPtrArray) schedules = img_schedule_list(settings, NULL);
    json_t *all = json_array();
    img_foreach (const ImgSchedule *, schedule, schedules) {
        g_autofree char *next = img_clock_iso(img_schedule_next(service, schedule));
        json_array_append_new(all, json_pack("{ss ss ss ss}", "name", schedule->name, "cron",
                                             schedule->written, "timezone", schedule->timezone,
                                             "next", next));
    }
    return all;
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
    json_object_set_new(status, "troubles", list_troubles(service));
    json_object_set_new(status, "schedules", list_schedules(service));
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
static ImgList *changed_paths(const ImgMap *before, const ImgMap *after)
{
    ImgList *paths = img_list_new();
    img_map_each (after, input) {
        if (img_text_is(input->text, img_map_get(before, input->key)))
            continue;
        g_auto(GStrv) component = img_text_capture("component (.+?)(?:-r?[0-9].*)?", input->key);
        if (component)
            img_list_addf(paths, IMG_COMPONENTS_FOLDER "%s", component[0]);
        else if (img_text_matches("Dockerfile|build context", input->key))
            img_list_add(paths, ".");
        else
            img_list_add(paths, img_text_is(input->key, "base image") ? IMG_LOCK_PATH : input->key);
    }
    /* With the same recipe, it is the checks or the catalog that changed. */
    img_list_add(paths, img_count(paths) ? "images/runtime" : "images");
    if (!img_text_is(img_map_get(before, "entry"), img_map_get(after, "entry")))
        img_list_add(paths, IMG_CATALOG_PATH);
    return paths;
}

static json_t *find_commits(ImgService *service, const char *from, const char *to,
                            const ImgList *paths)
{
    if (!from || !to)
        return NULL;
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(service->home, NULL, NULL);
    g_autoptr(ImgSettings) last_good = img_service_settings(service);
    g_autofree char *checkout =
        img_nightly_checkout(service, workspace ? workspace->settings : last_good);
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

/* A night that built nothing has listed no packages, so this goes back to the last that did. */
static json_t *compare_packages(ImgService *service, const char *name, const json_t *bad)
{
    g_autoptr(json_t) listed =
        img_db_row(service->db,
                   OUTCOME "AND outcomes.status = 0 AND job < ?2 AND packages_json IS NOT NULL "
                           "ORDER BY job DESC LIMIT 1",
                   json_pack("[sI]", name, img_json_int(bad, "job")), NULL);
    if (!listed || !json_is_array(json_object_get(bad, "packages")))
        return NULL;
    g_autoptr(GPtrArray) before = img_result_read_packages(json_object_get(listed, "packages"));
    g_autoptr(GPtrArray) after = img_result_read_packages(json_object_get(bad, "packages"));
    g_autoptr(GPtrArray) changes = img_packages_diff(before, after);
    return img_result_of_changes(changes);
}

static json_t *compare_bases(json_t *before, json_t *after)
{
    const char *digest = img_json_text(after, "digest");
    if (!digest || img_json_is(before, "digest", digest))
        return NULL;
    return json_pack("{sO sO}", "before", before, "after", after);
}

static json_t *find_changes(ImgService *service, const char *name, const json_t *good,
                            const json_t *bad)
{
    json_t *before = json_object_get(good, "detail"), *after = json_object_get(bad, "detail");
    g_autoptr(ImgMap) old_inputs = img_json_to_map(json_object_get(before, "inputs"));
    g_autoptr(ImgMap) new_inputs = img_json_to_map(json_object_get(after, "inputs"));
    g_autofree char *recipe = NULL;
    if (img_map_size(new_inputs) > 0)
        recipe = img_recipe_explain_change(old_inputs, new_inputs);
    g_autoptr(ImgList) paths = changed_paths(old_inputs, new_inputs);
    return json_pack("{so? ss? so? so?}", "base",
                     compare_bases(json_object_get(before, "base"), json_object_get(after, "base")),
                     "recipe", img_text_or(recipe, NULL), "commits",
                     find_commits(service, img_json_text(before, "commit"),
                                  img_json_text(after, "commit"), paths),
                     "packages", compare_packages(service, name, bad));
}

static json_t *refuse_name(ImgService *service, const char *name, GError **error)
{
    g_autoptr(json_t) known = img_db_row(
        service->db, "SELECT json_group_array(DISTINCT name) AS names_json FROM outcomes", NULL,
        NULL);
    g_autoptr(ImgList) names = img_json_to_list(json_object_get(known, "names"));
    const char *nearest = img_list_nearest(names, name);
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
