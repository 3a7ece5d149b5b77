/* service/db.h: the job database, in SQLite. Its format's version is SQLite's user_version.
 * Threads may share it, and a statement that has returned is on disk. */
#pragma once

#include "core/json.h"

typedef struct ImgDb ImgDb;

/* Makes the file if @may_create. Refuses one that a newer release wrote. */
ImgDb *img_db_open(const char *path, gboolean may_create, GError **error);
void img_db_close(ImgDb *db);

/* Runs one statement, taking @values, an array (or NULL) for its ?1, ?2, ...; objects and arrays in
 * it are stored as JSON. Returns the rows as objects. A column whose name ends in _json is parsed,
 * and named without that ending. Failures are IMG_ERROR_UNAVAILABLE. */
json_t *img_db_rows(ImgDb *db, const char *sql, json_t *values, GError **error);

/* Runs a statement as img_db_rows() does, and returns the first column of its first row. That is 0
 * if there is no row or no number in it, and -1 on failure. */
gint64 img_db_number(ImgDb *db, const char *sql, json_t *values, GError **error);

/* Runs a statement as img_db_rows() does, and returns the texts in its first column; none on
 * failure. */
ImgList *img_db_texts(ImgDb *db, const char *sql, json_t *values);

/* Runs a statement as img_db_rows() does, for its effect alone. */
gboolean img_db_run(ImgDb *db, const char *sql, json_t *values, GError **error);

/* Runs @sql for @each array of values, all or none, with one write to the disk. */
gboolean img_db_run_each(ImgDb *db, const char *sql, const json_t *each, GError **error);

/* Fails, naming the file and the remedy, if any statement has met damage. */
gboolean img_db_is_sound(ImgDb *db, GError **error);

/* Reads every page of the file. Fails, naming the file and the remedy, if it is damaged. */
gboolean img_db_examine(ImgDb *db, GError **error);
