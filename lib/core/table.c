#include "core/table.h"

#include "core/conflict.h"
#include "core/text.h"

json_t *img_table_parse(const char *text, const char *what, GError **error)
{
    g_autoptr(ImgList) headings = img_list_new();
    return img_table_parse_with_headings(text, what, headings, error);
}

json_t *img_table_parse_with_headings(const char *text, const char *what, ImgList *headings,
                                      GError **error)
{
    if (!img_conflict_refuse(text, what, error))
        return NULL;
    g_autoptr(json_t) rows = json_array();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (guint number = 0; lines[number]; number++) {
        const char *line = g_strstrip(lines[number]);
        if (*line == '\0' || *line == '#')
            continue;
        g_auto(GStrv) cells = g_strsplit(line, "\t", -1);
        if (headings->len == 0) {
            for (guint i = 0; cells[i]; i++)
                img_list_add(headings, g_strstrip(cells[i]));
            continue;
        }
        if (g_strv_length(cells) != headings->len)
            return img_fail_null(error, IMG_ERROR_INVALID,
                                 "%s:%u: %u cells under %u headings; part them with tabs and write "
                                 "- for an empty one",
                                 what, number + 1, g_strv_length(cells), headings->len);
        json_t *row = json_object();
        json_array_append_new(rows, row);
        for (guint i = 0; cells[i]; i++) {
            if (!img_text_is(g_strstrip(cells[i]), "-"))
                img_json_set(row, headings->pdata[i], cells[i]);
        }
    }
    return g_steal_pointer(&rows);
}
