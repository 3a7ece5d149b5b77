#include "core/conflict.h"

#include <string.h>

gboolean img_conflict_refuse(const char *text, const char *file, GError **error)
{
    const char *start = g_str_has_prefix(text, "<<<<<<<") ? text : strstr(text, "\n<<<<<<<");
    if (!start || !strstr(start, "\n>>>>>>>"))
        return TRUE;
    int line = 1;
    for (const char *c = text; c <= start; c++)
        line += *c == '\n';
    return img_fail(error, IMG_ERROR_INVALID,
                    "%s:%d: it has git's conflict marks, from a merge that is not finished; "
                    "resolve the conflict",
                    file, line);
}
