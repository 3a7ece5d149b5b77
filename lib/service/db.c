#include "service/db.h"

#include "core/text.h"
#include "task/mutex.h"

#include <sqlite3.h>

enum { FORMAT = 1, BUSY_LIMIT_MS = 5000 };

/* Times are microseconds since 1970. A job's state is one of IMG_JOB_STATES. */
static const char SCHEMA[] =
    "BEGIN;"
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY AUTOINCREMENT, verb TEXT NOT NULL, origin TEXT NOT "
    "NULL,"
    " fingerprint TEXT NOT NULL, state TEXT NOT NULL, wanted INTEGER NOT NULL, submitted INTEGER "
    "NOT NULL,"
    " started INTEGER, finished INTEGER, status INTEGER, snapshot TEXT, request_json TEXT NOT NULL,"
    " summary_json TEXT, result_json TEXT);"
    "CREATE INDEX jobs_by_state ON jobs (state);"
    "CREATE INDEX jobs_by_verb ON jobs (verb);"
    "CREATE TABLE outcomes (job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, name TEXT NOT "
    "NULL,"
    " status INTEGER NOT NULL, action TEXT, verdict TEXT, seconds REAL, size INTEGER,"
    " detail_json TEXT NOT NULL, packages_json TEXT, PRIMARY KEY (job, name));"
    "CREATE INDEX outcomes_by_name ON outcomes (name, job);"
    "CREATE TABLE schedules (name TEXT PRIMARY KEY, last INTEGER NOT NULL);"
    "PRAGMA user_version = 1;"
    "COMMIT;";

struct ImgDb {
    ImgMutex mutex;
    sqlite3 *sqlite;
    char *path;
    char *damage; /* What SQLite said of it. Only a restart clears it. */
};

static gboolean fail_damaged(const ImgDb *db, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(db->path);
    return img_fail(error, IMG_ERROR_UNAVAILABLE,
                    "the job database %s is damaged (%s). Stop imgd, and restore the file from a "
                    "backup or move the folder %s away. A new one starts with no history; nothing "
                    "that was published depends on it",
                    db->path, db->damage, folder);
}

static gboolean succeeded(ImgDb *db, int code, GError **error)
{
    if (code == SQLITE_OK || code == SQLITE_DONE)
        return TRUE;
    if (code != SQLITE_CORRUPT && code != SQLITE_NOTADB)
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "the job database %s: %s", db->path,
                        sqlite3_errmsg(db->sqlite));
    if (!db->damage)
        db->damage = g_strdup(sqlite3_errmsg(db->sqlite));
    return fail_damaged(db, error);
}

gboolean img_db_is_sound(ImgDb *db, GError **error)
{
    IMG_LOCKED(&db->mutex);
    if (db->damage)
        return fail_damaged(db, error);
    return TRUE;
}

gboolean img_db_examine(ImgDb *db, GError **error)
{
    g_autoptr(ImgList) findings = img_db_texts(db, "PRAGMA quick_check(1)", NULL);
    const char *found = img_at(findings, 0);
    IMG_LOCKED(&db->mutex);
    if (found && !db->damage && !img_text_is(found, "ok"))
        db->damage = g_strdelimit(g_strdup(found), "\n", ' ');
    if (db->damage)
        return fail_damaged(db, error);
    return TRUE;
}

static gboolean prepare_file(ImgDb *db, const char *path, gboolean may_create, GError **error)
{
    if (!succeeded(db,
                   sqlite3_open_v2(path, &db->sqlite,
                                   SQLITE_OPEN_READWRITE | (may_create ? SQLITE_OPEN_CREATE : 0),
                                   NULL),
                   error))
        return FALSE;
    sqlite3_busy_timeout(db->sqlite, BUSY_LIMIT_MS);
    gint64 version = img_db_number(db, "PRAGMA user_version", NULL, error);
    if (version < 0)
        return FALSE;
    if (version > FORMAT)
        return img_fail(error, IMG_ERROR_INVALID, "%s was written by a newer release", path);
    const char *settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA "
                           "foreign_keys = ON; PRAGMA cache_size = -256";
    if (!succeeded(db, sqlite3_exec(db->sqlite, settings, NULL, NULL, NULL), error))
        return FALSE;
    if (version == FORMAT)
        return TRUE;
    return succeeded(db, sqlite3_exec(db->sqlite, SCHEMA, NULL, NULL, NULL), error);
}

ImgDb *img_db_open(const char *path, gboolean may_create, GError **error)
{
    ImgDb *db = img_new(ImgDb, .path = g_strdup(path));
    if (!prepare_file(db, path, may_create, error))
        g_clear_pointer(&db, img_db_close);
    return db;
}

void img_db_close(ImgDb *db)
{
    if (!db)
        return;
    sqlite3_close(db->sqlite);
    g_free(db->path);
    g_free(db->damage);
    g_free(db);
}

static void bind_value(sqlite3_stmt *statement, int index, const json_t *value)
{
    if (json_is_integer(value))
        sqlite3_bind_int64(statement, index, json_integer_value(value));
    else if (json_is_real(value))
        sqlite3_bind_double(statement, index, json_real_value(value));
    else if (json_is_string(value))
        sqlite3_bind_text(statement, index, json_string_value(value), -1, SQLITE_STATIC);
    else if (!json_is_null(value))
        sqlite3_bind_text(
            statement, index,
            json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)), -1,
            g_free);
}

static json_t *read_row(sqlite3_stmt *statement)
{
    json_t *row = json_object();
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        const char *column = sqlite3_column_name(statement, i);
        gboolean is_json = g_str_has_suffix(column, "_json");
        g_autofree char *name = g_strndup(column, strlen(column) - (is_json ? strlen("_json") : 0));
        int type = sqlite3_column_type(statement, i);
        if (type == SQLITE_INTEGER)
            json_object_set_new(row, name, json_integer(sqlite3_column_int64(statement, i)));
        else if (type == SQLITE_FLOAT)
            json_object_set_new(row, name, json_real(sqlite3_column_double(statement, i)));
        else if (type == SQLITE_TEXT && is_json)
            json_object_set_new(
                row, name,
                json_loads((const char *)sqlite3_column_text(statement, i), JSON_ALLOW_NUL, NULL));
        else
            img_json_set(row, name, (const char *)sqlite3_column_text(statement, i));
    }
    return row;
}

/* With the mutex held. */
static json_t *execute(ImgDb *db, const char *sql, const json_t *values, GError **error)
{
    g_autoptr(json_t) rows = json_array();
    sqlite3_stmt *statement = NULL;
    if (!succeeded(db, sqlite3_prepare_v2(db->sqlite, sql, -1, &statement, NULL), error))
        return NULL;
    img_json_each (values, value)
        bind_value(statement, (int)value_index + 1, value);
    int code = SQLITE_ROW;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW)
        json_array_append_new(rows, read_row(statement));
    gboolean done = succeeded(db, code, error);
    sqlite3_finalize(statement);
    return done ? g_steal_pointer(&rows) : NULL;
}

json_t *img_db_rows(ImgDb *db, const char *sql, json_t *values, GError **error)
{
    g_autoptr(json_t) taken = values;
    IMG_LOCKED(&db->mutex);
    return execute(db, sql, taken, error);
}

gboolean img_db_run_each(ImgDb *db, const char *sql, const json_t *each, GError **error)
{
    IMG_LOCKED(&db->mutex);
    gboolean done = succeeded(db, sqlite3_exec(db->sqlite, "BEGIN", NULL, NULL, NULL), error);
    for (gsize i = 0; done && i < json_array_size(each); i++) {
        g_autoptr(json_t) rows = execute(db, sql, json_array_get(each, i), error);
        done = rows != NULL;
    }
    if (done && succeeded(db, sqlite3_exec(db->sqlite, "COMMIT", NULL, NULL, NULL), error))
        return TRUE;
    sqlite3_exec(db->sqlite, "ROLLBACK", NULL, NULL, NULL);
    return FALSE;
}

static json_t *first_column(json_t *row)
{
    return json_object_iter_value(json_object_iter(row));
}

gint64 img_db_number(ImgDb *db, const char *sql, json_t *values, GError **error)
{
    g_autoptr(json_t) rows = img_db_rows(db, sql, values, error);
    return rows ? json_integer_value(first_column(json_array_get(rows, 0))) : -1;
}

ImgList *img_db_texts(ImgDb *db, const char *sql, json_t *values)
{
    g_autoptr(json_t) rows = img_db_rows(db, sql, values, NULL);
    ImgList *texts = img_list_new();
    img_json_each (rows, row)
        img_list_add(texts, json_string_value(first_column(row)));
    return texts;
}

gboolean img_db_run(ImgDb *db, const char *sql, json_t *values, GError **error)
{
    g_autoptr(json_t) rows = img_db_rows(db, sql, values, error);
    return rows != NULL;
}
