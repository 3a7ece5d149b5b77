#include "core/version.h"

/* Reads one number and the dot after it. */
static gboolean next_part(const char **cursor, guint64 *number)
{
    if (!g_ascii_isdigit(**cursor))
        return FALSE;
    char *end = NULL;
    *number = g_ascii_strtoull(*cursor, &end, 10);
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
    return img_version_compare_written(want, have) == 0 &&
           img_version_length(have) >= img_version_length(want);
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
