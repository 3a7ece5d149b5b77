#include "probe/say.h"

#include <stdio.h>

enum { FIELD_LIMIT = 2000 };

void img_say(const char *kind, ...)
{
    const char *report = img_variable("IMGCTL_REPORT");
    g_autoptr(GString) line = g_string_new(report ? "" : "@");
    g_string_append(line, kind);
    va_list fields;
    va_start(fields, kind);
    for (const char *field; (field = va_arg(fields, const char *));) {
        g_autofree char *plain = g_strndup(field, MIN(strlen(field), FIELD_LIMIT));
        g_string_append_c(line, report ? '\037' : '\t');
        g_string_append(line, g_strdelimit(plain, "\t\r\n\036\037", ' '));
    }
    va_end(fields);
    FILE *stream = report ? fopen(report, "ae") : stdout;
    if (!stream || fprintf(stream, "%s%c", line->str, report ? '\036' : '\n') < 0 ||
        (report ? fclose(stream) : fflush(stream)) != 0)
        g_error("cannot report: %s", strerror(errno));
}

static void say_finding(const char *kind, const char *found, const char *file, const char *later,
                        const char *fix)
{
    img_say(kind, found, img_text_or(file, ""), img_text_or(later, ""), img_text_or(fix, ""), NULL);
}

void img_say_failed(const char *found, const char *file, const char *later, const char *fix)
{
    say_finding("failed", found, file, later, fix);
}

void img_say_warned(const char *found, const char *file, const char *later, const char *fix)
{
    say_finding("warned", found, file, later, fix);
}

void img_say_use(const char *use, const char *error)
{
    img_say("use", use, img_text_or(error, ""), NULL);
}

void img_say_output(const char *text)
{
    enum { LINE_LIMIT = 40 };
    g_autoptr(GPtrArray) lines = img_split(text, "\n");
    for (guint i = MAX(lines->len, LINE_LIMIT) - LINE_LIMIT; i < lines->len; i++)
        img_say("output", lines->pdata[i], NULL);
}
