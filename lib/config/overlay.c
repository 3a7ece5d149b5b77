#include "config/overlay.h"

#include "core/table.h"
#include "core/text.h"
#include "core/version.h"

/* Where a new row goes, which follows from how its table is searched. */
typedef enum { LAST, FIRST, BY_VERSION } Place;

typedef struct {
    const char *path, *key;
    Place place;
} Table;

static const Table TABLES[] = {
    {"images/os.tsv", "codename", LAST},
    {"images/cuda.tsv", "cuda", BY_VERSION},
    {"images/toolkit.tsv", "piece", LAST},
    {"images/gpus.tsv", "name", LAST},
    {"images/checks/checks.tsv", "id", LAST},
    {"images/checks/cudnn.tsv", "cudnn", BY_VERSION},
    {"images/checks/libraries.tsv", "library", FIRST},
    {"images/checks/programs.tsv", "program", LAST},
};

static json_t *read_table(const ImgFileSet *files, const Table *table, ImgList *headings,
                          GError **error)
{
    const char *text = img_fileset_text(files, table->path, error);
    return text ? img_table_parse_with_headings(text, table->path, headings, error) : NULL;
}

/* @added is how many rows have been inserted before. */
static gsize find_place(const Table *table, const json_t *rows, const char *name, gsize added)
{
    if (table->place == FIRST)
        return added;
    img_json_each (table->place == BY_VERSION ? rows : NULL, row) {
        if (img_version_compare(img_json_text(row, table->key), name) > 0)
            return row_index;
    }
    return json_array_size(rows);
}

static gboolean lay_over(const Table *table, json_t *rows, const json_t *own,
                         const ImgList *own_headings, GError **error)
{
    gsize added = 0;
    img_json_each (own, row) {
        const char *name = img_json_text(row, table->key);
        if (!name)
            return img_fail(error, IMG_ERROR_INVALID, "%s: row %zu has no '%s'", table->path,
                            row_index + 1, table->key);
        if (img_json_find(own, table->key, name) != row)
            return img_fail(error, IMG_ERROR_INVALID, "%s: '%s' has two rows; take one out",
                            table->path, name);
        json_t *known = img_json_find(rows, table->key, name);
        if (!known) {
            json_array_insert(rows, find_place(table, rows, name, added++), row);
            continue;
        }
        img_list_each (own_headings, heading)
            json_object_del(known, heading);
        json_object_update(known, row);
    }
    return TRUE;
}

/* A column of notes is passed over, but a misspelt one would leave its changes out unnoticed. */
static gboolean check_headings(const Table *table, const ImgList *own, const ImgList *known,
                               GError **error)
{
    if (own->len > 0 && !img_list_has(own, table->key))
        return img_fail(error, IMG_ERROR_INVALID,
                        "%s: its first line must name its columns, '%s' among them, in lower case "
                        "and parted by tabs",
                        table->path, table->key);
    img_list_each (own, heading) {
        const char *nearest = img_list_nearest(known, heading);
        if (!img_list_has(known, heading) && img_text_distance(heading, nearest) <= 1)
            return img_fail(error, IMG_ERROR_INVALID,
                            "%s: unknown column '%s'; the nearest known one is '%s'", table->path,
                            heading, nearest);
    }
    return TRUE;
}

static char *format_table(const ImgList *headings, const json_t *rows)
{
    g_autoptr(ImgList) lines = img_list_new();
    g_ptr_array_add(lines, img_list_join(headings, "\t"));
    img_json_each (rows, row) {
        g_autoptr(ImgList) cells = img_list_new();
        img_list_each (headings, heading)
            img_list_add(cells, img_text_or(img_json_text(row, heading), "-"));
        g_ptr_array_add(lines, img_list_join(cells, "\t"));
    }
    return img_list_to_lines(lines);
}

static gboolean join(ImgFileSet *files, const ImgFileSet *installed, const Table *table,
                     GError **error)
{
    g_autoptr(ImgList) headings = img_list_new(), own_headings = img_list_new();
    g_autoptr(json_t) rows = read_table(installed, table, headings, error);
    if (!rows)
        return FALSE;
    g_autoptr(json_t) own = read_table(files, table, own_headings, error);
    if (!own || !check_headings(table, own_headings, headings, error))
        return FALSE;
    if (!lay_over(table, rows, own, own_headings, error))
        return FALSE;
    g_autofree char *text = format_table(headings, rows);
    img_fileset_add_text(files, table->path, text);
    return TRUE;
}

gboolean img_overlay_tables(ImgFileSet *files, const ImgFileSet *installed, GError **error)
{
    for (const Table *table = TABLES; table < TABLES + G_N_ELEMENTS(TABLES); table++) {
        const ImgFile *usual = img_fileset_get(installed, table->path);
        if (!usual || img_text_is(usual->blob, img_fileset_get(files, table->path)->blob))
            continue;
        if (!join(files, installed, table, error))
            return FALSE;
    }
    return TRUE;
}
