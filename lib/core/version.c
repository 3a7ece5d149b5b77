#include "core/version.h"

#include "core/list.h"

/* Reads one number and the dot after it. strtoull() would be 4% of a large plan. */
static gboolean next_part(const char **cursor, guint64 *number)
{
    if (!g_ascii_isdigit(**cursor))
        return FALSE;
    const char *end = *cursor;
    for (*number = 0; g_ascii_isdigit(*end); end++)
        *number = *number < G_MAXUINT64 / 10 ? *number * 10 + (guint64)(*end - '0') : G_MAXUINT64;
    *cursor = *end == '.' ? end + 1 : end;
    return TRUE;
}

int img_version_compare_written(const char *a, const char *b)
{
    guint64 x = 0, y = 0;
    while (next_part(&a, &x) && next_part(&b, &y)) {
        if (x != y)
            return x < y ? -1 : 1;
    }
    return 0;
}

int img_version_compare(const char *a, const char *b)
{
    int order = img_version_compare_written(a, b);
    return order ? order : (int)img_version_length(a) - (int)img_version_length(b);
}

gboolean img_version_matches(const char *want, const char *have)
{
    guint64 x = 0, y = 0;
    while (next_part(&want, &x)) {
        if (!next_part(&have, &y) || x != y)
            return FALSE;
    }
    return TRUE;
}

guint img_version_length(const char *version)
{
    guint length = 0;
    guint64 number = 0;
    while (next_part(&version, &number))
        length++;
    return length;
}

char *img_version_cut(const char *version, guint parts)
{
    const char *end = version;
    guint64 number = 0;
    while (parts > 0 && next_part(&end, &number))
        parts--;
    if (end > version && end[-1] == '.')
        end--;
    return g_strndup(version, end - version);
}

gboolean img_version_in_ranges(const char *ranges, const char *version)
{
    g_autoptr(ImgList) each = img_list_split(ranges, " ");
    img_list_each (each, low) {
        const char *dash = strchr(low, '-');
        if (img_version_compare_written(version, low) >= 0 &&
            img_version_compare_written(version, dash ? dash + 1 : low) <= 0)
            return TRUE;
    }
    return FALSE;
}

int img_version_compare_digits(const char **a, const char **b)
{
    const char *x = *a + strspn(*a, "0"), *y = *b + strspn(*b, "0");
    size_t x_length = strspn(x, "0123456789"), y_length = strspn(y, "0123456789");
    *a = x + x_length;
    *b = y + y_length;
    if (x_length != y_length)
        return x_length < y_length ? -1 : 1;
    return strncmp(x, y, x_length);
}
