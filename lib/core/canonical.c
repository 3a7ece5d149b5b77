#include "core/canonical.h"

#include "core/digest.h"

enum { USUAL_SIZE = 500 };

static void append_escape(GString *out, char c)
{
    static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *found = strchr(special, c);
    g_string_append_c(out, '\\');
    if (found)
        g_string_append_c(out, letters[found - special]);
    else
        g_string_append_printf(out, "u%04X", c);
}

static void append_string(GString *out, const char *text)
{
    g_autofree char *repaired = NULL;
    if (!g_utf8_validate(text, -1, NULL))
        text = repaired = g_utf8_make_valid(text, -1);
    g_string_append_c(out, '"');
    while (*text) {
        const char *end = text;
        while ((guchar)*end >= ' ' && *end != '"' && *end != '\\')
            end++;
        g_string_append_len(out, text, end - text);
        if (*end)
            append_escape(out, *end++);
        text = end;
    }
    g_string_append_c(out, '"');
}

static void append_list(GString *out, const ImgList *list)
{
    g_string_append_c(out, '[');
    img_list_each (list, text) {
        g_string_append(out, text_index > 0 ? "," : "");
        append_string(out, text);
    }
    g_string_append_c(out, ']');
}

static void append_map(GString *out, const ImgMap *map)
{
    g_autoptr(GPtrArray) pairs = img_map_sorted(map);
    g_string_append_c(out, '{');
    img_foreach (const ImgPair *, pair, pairs) {
        g_string_append(out, pair_index > 0 ? "," : "");
        append_string(out, pair->key);
        g_string_append_c(out, ':');
        append_string(out, pair->text);
    }
    g_string_append_c(out, '}');
}

/* Returns FALSE if it wrote null. */
static gboolean append_value(GString *out, char kind, va_list *args)
{
    if (kind == 'i') {
        g_string_append_printf(out, "%" G_GINT64_FORMAT, va_arg(*args, gint64));
        return TRUE;
    }
    if (kind == 'b') {
        g_string_append(out, va_arg(*args, gboolean) ? "true" : "false");
        return TRUE;
    }
    const void *value = va_arg(*args, const void *);
    if (!value)
        g_string_append(out, "null");
    else if (kind == 's')
        append_string(out, value);
    else if (kind == 'l')
        append_list(out, value);
    else if (kind == 'm')
        append_map(out, value);
    else
        g_string_append(out, value);
    return value != NULL;
}

static char *fill_shape(const char *shape, va_list *args)
{
    GString *out = g_string_sized_new(USUAL_SIZE);
    gsize optional_from = 0;
    for (const char *c = shape; *c; c++) {
        if (*c == '?') {
            optional_from = out->len;
        } else if (*c != '%') {
            g_string_append_c(out, *c == '\'' ? '"' : *c);
        } else if (append_value(out, *++c, args) || !optional_from) {
            optional_from = 0;
        } else {
            /* One of the commas around the member goes with it. */
            g_string_truncate(out, optional_from);
            optional_from = 0;
            if (c[1] == ',')
                c++;
            else if (out->str[out->len - 1] == ',')
                g_string_truncate(out, out->len - 1);
        }
    }
    return g_string_free(out, FALSE);
}

char *img_canonical(const char *shape, ...)
{
    va_list args;
    va_start(args, shape);
    char *text = fill_shape(shape, &args);
    va_end(args);
    return text;
}

char *img_canonical_hash(gsize length, const char *shape, ...)
{
    va_list args;
    va_start(args, shape);
    g_autofree char *text = fill_shape(shape, &args);
    va_end(args);
    g_autofree char *digest = img_digest_of(text, strlen(text));
    return g_strndup(img_digest_hex(digest), length);
}
