#include "advisory/index.h"

#include "core/clock.h"
#include "core/text.h"
#include "files/disk.h"
#include "task/mutex.h"

#include <sqlite3.h>
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close_v2)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

static const char TABLES[] =
    "PRAGMA journal_mode = OFF; BEGIN;"
    "CREATE TABLE facts (place, stamp, written INTEGER, records INTEGER, newest INTEGER);"
    "CREATE TABLE advisories (number INTEGER PRIMARY KEY, id, aliases, summary, severity);"
    "CREATE TABLE spans (advisory INTEGER, name, release, first, fixed, last, listed);";
static const char ENDING[] = "CREATE INDEX by_name ON spans (name, release);"
                             "CREATE TABLE releases AS SELECT DISTINCT release FROM spans; COMMIT;";

static sqlite3_stmt *prepare(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
    return statement;
}

/* Gives @statement its values, which are texts or NULL, and takes its first step. */
#define start(statement, ...)                                                                      \
    start_with(statement, (const char *const[]){__VA_ARGS__},                                      \
               G_N_ELEMENTS(((const char *const[]){__VA_ARGS__})))

static int start_with(sqlite3_stmt *statement, const char *const *texts, int count)
{
    sqlite3_reset(statement);
    for (int i = 0; i < count; i++)
        sqlite3_bind_text(statement, i + 1, texts[i], -1, SQLITE_STATIC);
    return sqlite3_step(statement);
}

static const char *column(sqlite3_stmt *statement, int number)
{
    return (const char *)sqlite3_column_text(statement, number);
}

static char *name_package(const ImgEcosystem *ecosystem, const char *name)
{
    return ecosystem->system ? g_strdup(name) : img_text_fold_name(name);
}

typedef struct {
    const ImgEcosystem *ecosystem;
    sqlite3 *db;
    sqlite3_stmt *add_advisory, *add_span;
    gint64 records, newest;
} Writer;

static gboolean fail_writing(sqlite3 *db, GError **error)
{
    return img_fail(error, IMG_ERROR_UNAVAILABLE, "its index cannot be written to the cache: %s",
                    sqlite3_errmsg(db));
}

static gboolean add_spans(const Writer *writer, const char *number, const json_t *affected)
{
    const char *written = img_json_text(affected, "package", "name");
    g_autofree char *release = img_ecosystem_read_release(
        writer->ecosystem, img_json_text(affected, "package", "ecosystem"));
    if (!release || !written)
        return TRUE;
    g_autofree char *name = name_package(writer->ecosystem, written);
    g_autoptr(GPtrArray) spans = img_spans_read(affected, writer->ecosystem->kind);
    img_foreach (const ImgSpan *, span, spans) {
        if (start(writer->add_span, number, name, release, span->first, span->fixed, span->last,
                  span->listed) != SQLITE_DONE)
            return FALSE;
    }
    return TRUE;
}

static gboolean add_record(const json_t *record, void *data, GError **error)
{
    Writer *writer = data;
    g_autoptr(ImgAdvisory) advisory = img_advisory_read(record, writer->ecosystem->system != NULL);
    if (!advisory)
        return img_fail(error, IMG_ERROR_INVALID, "it is no record of OSV's, since it has no id");
    writer->newest = MAX(writer->newest, img_clock_parse(img_json_text(record, "modified")));
    if (img_json_text(record, "withdrawn"))
        return TRUE;
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, ++writer->records);
    g_autofree char *aliases = img_list_join(advisory->aliases, " ");
    if (start(writer->add_advisory, number, advisory->id, aliases, advisory->summary,
              advisory->severity) != SQLITE_DONE)
        return fail_writing(writer->db, error);
    img_json_each (json_object_get(record, "affected"), affected) {
        if (!add_spans(writer, number, affected))
            return fail_writing(writer->db, error);
    }
    return TRUE;
}

static gboolean fill(const char *path, const ImgEcosystem *ecosystem, ImgDump *dump, ImgTask *task,
                     GError **error)
{
    g_autoptr(sqlite3) db = NULL;
    if (sqlite3_open(path, &db) != SQLITE_OK || sqlite3_exec(db, TABLES, NULL, NULL, NULL))
        return fail_writing(db, error);
    g_autoptr(sqlite3_stmt) advisory = prepare(db, "INSERT INTO advisories VALUES (?, ?, ?, ?, ?)");
    g_autoptr(sqlite3_stmt) span = prepare(db, "INSERT INTO spans VALUES (?, ?, ?, ?, ?, ?, ?)");
    g_autoptr(sqlite3_stmt) facts = prepare(db, "INSERT INTO facts VALUES (?, ?, ?, ?, ?)");
    Writer writer = {ecosystem, db, advisory, span, 0, 0};
    if (!img_dump_read(dump, task, add_record, &writer, error))
        return FALSE;
    sqlite3_bind_int64(facts, 3, dump->written);
    sqlite3_bind_int64(facts, 4, writer.records);
    sqlite3_bind_int64(facts, 5, writer.newest);
    if (start(facts, dump->place, dump->stamp) != SQLITE_DONE ||
        sqlite3_exec(db, ENDING, NULL, NULL, NULL))
        return fail_writing(db, error);
    return TRUE;
}

/* A lease's folder, which a killed run has left, is known for that by the next. */
static void remove_abandoned(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autoptr(ImgLease) lease = g_str_has_prefix(name, "new-") ? img_lease_seize(path) : NULL;
        if (lease)
            img_lease_discard(lease);
    }
}

gboolean img_index_write(const char *path, const ImgEcosystem *ecosystem, ImgDump *dump,
                         ImgTask *task, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *prefix = g_build_filename(folder, "new-", NULL);
    if (!img_disk_make_folder(folder, error))
        return FALSE;
    remove_abandoned(folder);
    g_autoptr(ImgLease) lease = img_lease_new(prefix, error);
    if (!lease)
        return FALSE;
    g_autofree char *fresh = g_build_filename(lease->path, "index", NULL);
    gboolean is_written = fill(fresh, ecosystem, dump, task, error);
    if (is_written && rename(fresh, path) != 0)
        is_written = img_disk_fail(error, "write", path);
    img_lease_discard(lease);
    return is_written;
}

struct ImgIndex {
    const ImgEcosystem *ecosystem;
    char *path;
    ImgIndexFacts facts;
    ImgList *releases;

    ImgMutex mutex; /* Guards the rest. */
    sqlite3 *db;
    sqlite3_stmt *find_spans, *find_advisory;
    ImgMap *advisories; /* Its number -> ImgAdvisory */
    ImgMap *answers;    /* A release, a name and a version -> GPtrArray of ImgHit */
};

void img_index_free(ImgIndex *index)
{
    if (!index)
        return;
    sqlite3_finalize(index->find_spans);
    sqlite3_finalize(index->find_advisory);
    sqlite3_close(index->db);
    img_map_free(index->answers);
    img_map_free(index->advisories);
    img_array_free(index->releases);
    g_free(index->facts.place);
    g_free(index->facts.stamp);
    g_free(index->path);
    g_free(index);
}

ImgIndex *img_index_open(const char *path, const ImgEcosystem *ecosystem)
{
    g_autoptr(ImgIndex) index = img_new(
        ImgIndex, ecosystem, g_strdup(path), .releases = img_list_new(),
        .advisories = img_map_new_of(img_advisory_free), .answers = img_map_new_of(img_array_free));
    /* One transaction spares each question the locking of the file. */
    if (sqlite3_open_v2(path, &index->db, SQLITE_OPEN_READONLY, NULL) != SQLITE_OK ||
        sqlite3_exec(index->db, "BEGIN", NULL, NULL, NULL))
        return NULL;
    g_autoptr(sqlite3_stmt) facts = prepare(index->db, "SELECT * FROM facts");
    g_autoptr(sqlite3_stmt) releases = prepare(index->db, "SELECT * FROM releases");
    if (sqlite3_step(facts) != SQLITE_ROW)
        return NULL;
    index->facts = (ImgIndexFacts){g_strdup(column(facts, 0)), g_strdup(column(facts, 1)),
                                   sqlite3_column_int64(facts, 2), sqlite3_column_int64(facts, 3),
                                   sqlite3_column_int64(facts, 4)};
    int status = 0;
    while ((status = sqlite3_step(releases)) == SQLITE_ROW)
        img_list_add(index->releases, column(releases, 0));
    index->find_spans = prepare(
        index->db, "SELECT advisory, release LIKE '" IMG_PAID "%', first, fixed, last, listed FROM "
                   "spans WHERE name = ?1 AND release IN ('', ?2, '" IMG_PAID "' || ?2)");
    index->find_advisory = prepare(index->db, "SELECT * FROM advisories WHERE number = ?");
    return status == SQLITE_DONE ? g_steal_pointer(&index) : NULL;
}

const ImgIndexFacts *img_index_facts(const ImgIndex *index)
{
    return &index->facts;
}

gboolean img_index_has_release(ImgIndex *index, const char *release)
{
    g_autofree char *paid = g_strconcat(IMG_PAID, release, NULL);
    return img_list_has(index->releases, release) || img_list_has(index->releases, paid) ||
           img_list_has(index->releases, "");
}

gboolean img_index_has_advisory(ImgIndex *index, const char *name)
{
    IMG_LOCKED(&index->mutex);
    g_autoptr(sqlite3_stmt) statement =
        prepare(index->db, "SELECT 1 FROM advisories WHERE instr(upper(' ' || id || ' ' || aliases "
                           "|| ' '), upper(' ' || ? || ' '))");
    return start(statement, name) == SQLITE_ROW;
}

static const ImgAdvisory *get_advisory(ImgIndex *index, const char *number)
{
    sqlite3_stmt *row = index->find_advisory;
    if (!img_map_find(index->advisories, number) && start(row, number) == SQLITE_ROW)
        img_map_put(index->advisories, number,
                    img_new(ImgAdvisory, g_strdup(column(row, 1)),
                            img_list_split(column(row, 2), " "), g_strdup(column(row, 3)),
                            g_strdup(column(row, 4))));
    return img_map_find(index->advisories, number);
}

static void hit_free(ImgHit *hit)
{
    g_free(hit->fixed);
    g_free(hit->paid_fix);
    g_free(hit);
}

/* What one advisory says of one package. */
typedef struct {
    GPtrArray *free, *paid; /* Of ImgSpan. */
} Spans;

static void spans_free(Spans *spans)
{
    img_array_free(spans->free);
    img_array_free(spans->paid);
    g_free(spans);
}

/* An advisory's number -> Spans; NULL if the file is damaged. */
static ImgMap *read_spans(const ImgIndex *index, const char *release, const char *name,
                          const char *version)
{
    g_autoptr(ImgMap) all = img_map_new_of(spans_free);
    sqlite3_stmt *row = index->find_spans;
    int status = start(row, name, release);
    for (; status == SQLITE_ROW; status = sqlite3_step(row)) {
        if (!img_map_find(all, column(row, 0)))
            img_map_put(all, column(row, 0),
                        img_new(Spans, img_array_new(img_span_free), img_array_new(img_span_free)));
        const Spans *spans = img_map_find(all, column(row, 0));
        ImgSpan *span =
            img_span_new(column(row, 2), column(row, 3), column(row, 4), column(row, 5));
        if (img_text_is(index->ecosystem->kind, "rpm") && !img_span_suits_stream(span, version))
            img_span_free(span);
        else
            g_ptr_array_add(sqlite3_column_int(row, 1) ? spans->paid : spans->free, span);
    }
    return status == SQLITE_DONE ? g_steal_pointer(&all) : NULL;
}

/* NULL if the file is damaged. */
static GPtrArray *find_hits(ImgIndex *index, const char *release, const char *name,
                            const char *version)
{
    const char *kind = index->ecosystem->kind;
    g_autoptr(ImgMap) all = read_spans(index, release, name, version);
    g_autoptr(GPtrArray) hits = all ? img_array_new(hit_free) : NULL;
    img_map_each (all, pair) {
        const Spans *spans = pair->item;
        const char *paid_fix = img_spans_find_fix(spans->paid, kind, version);
        const char *fixed = img_spans_find_fix(spans->free, kind, version);
        if (spans->free->len > 0 && !img_spans_hold(spans->free, kind, version))
            continue;
        /* With no fix for all, the subscription's own tells whether this version is mended. */
        gboolean goes_by_paid = !fixed && (spans->paid->len > 0 || spans->free->len == 0);
        if (goes_by_paid && !img_spans_hold(spans->paid, kind, version))
            continue;
        const ImgAdvisory *advisory = get_advisory(index, pair->key);
        if (!advisory)
            return NULL;
        g_ptr_array_add(
            hits, img_new(ImgHit, advisory, g_strdup(fixed), g_strdup(fixed ? NULL : paid_fix)));
    }
    return g_steal_pointer(&hits);
}

const GPtrArray *img_index_look_up(ImgIndex *index, const char *release, const char *name,
                                   const char *version, GError **error)
{
    g_autofree char *key = g_strjoin(" ", release, name, version, NULL);
    IMG_LOCKED(&index->mutex);
    GPtrArray *hits = img_map_find(index->answers, key);
    if (hits)
        return hits;
    g_autofree char *known_as = name_package(index->ecosystem, name);
    hits = find_hits(index, release, known_as, version);
    if (!hits) {
        img_disk_remove(index->path);
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                             "%s was damaged, and has been removed; run it again", index->path);
    }
    img_map_put(index->answers, key, hits);
    return hits;
}

void img_index_list_bans(ImgIndex *index, GString *text)
{
    IMG_LOCKED(&index->mutex);
    g_autoptr(sqlite3_stmt) row =
        prepare(index->db, "SELECT name, first, fixed, last, listed FROM spans JOIN advisories ON "
                           "advisory = number WHERE instr(' ' || id || ' ' || aliases, ?)");
    for (int status = start(row, " MAL-"); status == SQLITE_ROW; status = sqlite3_step(row)) {
        ImgSpan *span =
            img_span_new(column(row, 1), column(row, 2), column(row, 3), column(row, 4));
        g_autoptr(ImgList) bans = img_span_list_bans(span);
        gboolean is_name = img_text_matches("[a-z0-9]+(-[a-z0-9]+)*", column(row, 0));
        img_list_each (is_name ? bans : NULL, ban)
            g_string_append_printf(text, "%s %s\n", column(row, 0), ban);
        img_span_free(span);
    }
}

void img_index_list_fixes(ImgIndex *index, const char *release, const char *lead, GString *text)
{
    IMG_LOCKED(&index->mutex);
    g_autoptr(sqlite3_stmt) row = prepare(
        index->db,
        "SELECT DISTINCT name, fixed FROM spans WHERE fixed NOTNULL AND release IN ('', ?)");
    for (int status = start(row, release); status == SQLITE_ROW; status = sqlite3_step(row))
        g_string_append_printf(text, "%s\t%s\t%s\n", lead, column(row, 0), column(row, 1));
}
