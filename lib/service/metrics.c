#include "service/metrics.h"

#include "service/history.h"
#include "service/syncs.h"

/* Each image's newest outcome since the last whole night. One that took only some of the images,
 * such as a retry, says nothing of the rest. */
#define EACH_IMAGE                                                                                 \
    "FROM (SELECT name, max(job) AS job, status, seconds FROM outcomes WHERE job IN (SELECT "      \
    "id " IMG_NIGHTS " AND id >= coalesce((SELECT id " IMG_WHOLE_NIGHTS                            \
    " ORDER BY id DESC LIMIT 1), 0)) GROUP BY name)"

/* The text so far, and the name of the gauge that its next samples belong to. */
typedef struct {
    GString *text;
    const char *gauge;
} Metrics;

static void start_gauge(Metrics *metrics, const char *name, const char *help)
{
    g_string_append_printf(metrics->text, "# HELP imgd_%s %s\n# TYPE imgd_%s gauge\n", name, help,
                           name);
    metrics->gauge = name;
}

/* Prometheus has these three escapes, and refuses the others that JSON has. */
static void add_label(GString *text, const char *name, const char *value)
{
    g_autoptr(GString) escaped = g_string_new(value);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    g_string_replace(escaped, "\n", "\\n", 0);
    g_string_append_printf(text, "%s=\"%s\"", name, escaped->str);
}

/* @labels has a name and a value for each, and ends with NULL. */
static void add_sample(Metrics *metrics, const char *const *labels, const char *value)
{
    g_string_append_printf(metrics->text, "imgd_%s", metrics->gauge);
    for (gsize i = 0; labels[i]; i += 2) {
        g_string_append_c(metrics->text, i == 0 ? '{' : ',');
        add_label(metrics->text, labels[i], labels[i + 1]);
    }
    g_string_append_printf(metrics->text, "%s %s\n", labels[0] ? "}" : "", value);
}

#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void add_number(Metrics *metrics, const char *const *labels, gint64 number)
{
    g_autofree char *value = g_strdup_printf("%" G_GINT64_FORMAT, number);
    add_sample(metrics, labels, value);
}

static gboolean add_history(Metrics *metrics, ImgDb *db, GError **error)
{
    static const struct {
        const char *name, *help, *label, *sql;
    } gauges[] = {
        {"jobs", "Jobs in the history, by state.", "state",
         "SELECT column1 AS state, (SELECT count(*) FROM jobs WHERE state = column1) AS value FROM "
         "(VALUES ('queued'), ('running'), ('done'), ('failed'), ('cancelled'))"},
        {"nightly_status", "The exit status of the last nightly, or of an image that still fails.",
         NULL,
         "SELECT coalesce(nullif(status, 0), (SELECT min(status) " EACH_IMAGE
         " WHERE status), 0) AS value " IMG_LAST_NIGHT},
        {"nightly_finished_timestamp_seconds", "When the last nightly ended.", NULL,
         "SELECT finished / 1000000 AS value " IMG_LAST_NIGHT},
        {"image_status", "Each image's exit status in its last nightly.", "name",
         "SELECT name, status AS value " EACH_IMAGE},
        {"image_duration_seconds", "The time spent on each image in its last nightly.", "name",
         "SELECT name, coalesce(seconds, 0) AS value " EACH_IMAGE},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(gauges); i++) {
        g_autoptr(json_t) rows = img_db_rows(db, gauges[i].sql, NULL, error);
        if (!rows)
            return FALSE;
        start_gauge(metrics, gauges[i].name, gauges[i].help);
        const char *label = gauges[i].label;
        img_json_each (rows, row) {
            g_autofree char *value = img_json_dump(json_object_get(row, "value"));
            add_sample(metrics, LABELS(label, img_json_text(row, label)), value);
        }
    }
    return TRUE;
}

static void add_images(Metrics *metrics, const ImgPresent *present)
{
    start_gauge(metrics, "registry_up", "Whether the registry told what each latest is.");
    add_number(metrics, LABELS(NULL), !present->unknown);

    start_gauge(metrics, "image_state", "1 for each image's present state, and 0 for the others.");
    img_foreach (const ImgImageNow *, image, present->images) {
        for (ImgImageState state = 0; state < IMG_STATES; state++)
            add_number(metrics, LABELS("name", image->name, "state", IMG_IMAGE_STATES[state]),
                       image->state == state);
    }
    start_gauge(metrics, "image_promoted_timestamp_seconds",
                "When each image's latest last moved.");
    img_foreach (const ImgImageNow *, image, present->images) {
        if (image->promoted_at)
            add_number(metrics, LABELS("name", image->name), image->promoted_at / G_USEC_PER_SEC);
    }
    start_gauge(metrics, "image_held", "Whether a rollback holds a build of each image.");
    img_foreach (const ImgImageNow *, image, present->images)
        add_number(metrics, LABELS("name", image->name), image->held != NULL);

    start_gauge(metrics, "image_awaits_machine",
                "1 for each machine that has yet to pass an image's newest build.");
    img_foreach (const ImgImageNow *, image, present->images) {
        img_list_each (image->fleet ? image->fleet->awaits : NULL, machine)
            add_number(metrics, LABELS("name", image->name, "machine", machine), 1);
    }
}

static void add_syncs(Metrics *metrics, const GPtrArray *syncs)
{
    start_gauge(metrics, "sync_status", "Each sync job's exit status when it last ran.");
    img_foreach (const ImgSyncNow *, sync, syncs) {
        if (sync->last)
            add_number(metrics, LABELS("name", sync->entry->name), sync->status);
    }
    start_gauge(metrics, "sync_finished_timestamp_seconds", "When each sync job last ended.");
    img_foreach (const ImgSyncNow *, sync, syncs) {
        if (sync->last)
            add_number(metrics, LABELS("name", sync->entry->name),
                       sync->last->finished / G_USEC_PER_SEC);
    }
    start_gauge(metrics, "sync_success_timestamp_seconds",
                "When each sync job last succeeded; 0 if the history has no success.");
    img_foreach (const ImgSyncNow *, sync, syncs)
        add_number(metrics, LABELS("name", sync->entry->name), sync->succeeded / G_USEC_PER_SEC);
}

char *img_metrics_write(ImgService *service, const ImgPresent *present, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Metrics metrics = {.text = text};
    if (!add_history(&metrics, service->db, error))
        return NULL;
    if (present)
        add_images(&metrics, present);
    g_autoptr(ImgSettings) own = img_service_settings(service);
    g_autoptr(GPtrArray) syncs =
        img_syncs_find(service->db, own, present ? present->settings : own, error);
    if (!syncs)
        return NULL;
    add_syncs(&metrics, syncs);
    return g_string_free(g_steal_pointer(&text), FALSE);
}
