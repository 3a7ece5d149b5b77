#include "progress.h"

#include "core/text.h"
#include "core/units.h"
#include "print.h"
#include "task/mutex.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { REDRAW_US = 50000, PLAIN_PROGRESS_US = 10 * G_USEC_PER_SEC };

struct Progress {
    ImgMutex mutex;
    gboolean live, verbose, quiet;
    json_t *rows; /* subject -> {stage, text, since, ...} */
    int drawn;
    gint64 last_draw;
};

Progress *progress_new(gboolean verbose, gboolean quiet)
{
    Progress *progress = g_new0(Progress, 1);
    progress->live =
        isatty(STDERR_FILENO) && !img_text_is(g_getenv("TERM"), "dumb") && !verbose && !quiet;
    progress->verbose = verbose;
    progress->quiet = quiet;
    progress->rows = json_object();
    return progress;
}

static void erase(Progress *progress)
{
    if (progress->drawn > 0)
        (void)fprintf(stderr, "\x1b[%dA\x1b[J", progress->drawn);
    progress->drawn = 0;
}

static void draw(Progress *progress)
{
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    glong width = window.ws_col > 1 ? window.ws_col - 1 : 79;
    int height = window.ws_row > 2 ? window.ws_row - 2 : 20;
    erase(progress);
    progress->last_draw = g_get_monotonic_time();
    img_json_each_member (progress->rows, subject, row) {
        g_autofree char *elapsed =
            img_units_duration((progress->last_draw - img_json_int(row, "since")) / G_USEC_PER_SEC);
        g_autofree char *heading = g_strdup_printf("%s  %s", subject, elapsed);
        g_autofree char *doing =
            g_strdup_printf("  %s: %s", img_text_or(img_json_text(row, "stage"), "start"),
                            img_text_or(img_json_text(row, "text"), ""));
        const char *lines[] = {heading, doing};
        for (gsize i = 0; i < G_N_ELEMENTS(lines) && progress->drawn < height;
             i++, progress->drawn++) {
            g_autofree char *fitted =
                g_utf8_substring(lines[i], 0, MIN(width, g_utf8_strlen(lines[i], -1)));
            print_harmless(stderr, g_strdelimit(fitted, "\n\t", ' '));
            (void)fputc('\n', stderr);
        }
    }
}

/* "push 1.2 GB of 2.8 GB, 41 MB/s, 39s left" */
static char *describe_bytes(json_t *row, const json_t *event, gint64 now)
{
    gint64 done = img_json_int(event, "done"), total = img_json_int(event, "total");
    if (!img_json_is(row, "moving", img_json_text(event, "text")) ||
        done < img_json_int(row, "first_done")) {
        json_object_update_new(row,
                               json_pack("{sO sI sI sI}", "moving", json_object_get(event, "text"),
                                         "first_done", (json_int_t)done, "first_time",
                                         (json_int_t)now, "last_said", (json_int_t)now));
    }
    double rate = (double)(done - img_json_int(row, "first_done")) * G_USEC_PER_SEC /
                  (double)(now - img_json_int(row, "first_time") + 1);
    g_autofree char *done_text = g_format_size(done), *total_text = g_format_size(total),
                    *rate_text = g_format_size((guint64)rate);
    g_autofree char *left =
        img_units_duration(rate >= 1 ? (gint64)((double)(total - done) / rate) : 0);
    if (rate < 1)
        return g_strdup_printf("%s %s of %s", img_json_text(event, "text"), done_text, total_text);
    return g_strdup_printf("%s %s of %s, %s/s, %s left", img_json_text(event, "text"), done_text,
                           total_text, rate_text, left);
}

static gboolean is_for_the_record(const Progress *progress, const char *kind, json_t *row,
                                  gint64 now)
{
    if (img_text_is(kind, "note"))
        return TRUE;
    if (progress->quiet)
        return FALSE;
    if (img_text_is(kind, "output"))
        return progress->verbose;
    if (progress->live || !img_text_is(kind, "progress"))
        return !progress->live || img_text_is(kind, "done");
    if (now - img_json_int(row, "last_said") < PLAIN_PROGRESS_US)
        return FALSE;
    json_object_set_new(row, "last_said", json_integer(now));
    return TRUE;
}

void progress_show(const json_t *event, void *data)
{
    Progress *progress = data;
    IMG_LOCKED(&progress->mutex);
    const char *kind = img_json_text(event, "kind"),
               *subject = img_text_or(img_json_text(event, "subject"), "imgctl");
    gint64 now = g_get_monotonic_time();
    json_t *row =
        img_text_is(kind, "note") ? NULL : img_json_ensure(progress->rows, subject, json_object);
    json_object_update_missing_new(row, json_pack("{sI}", "since", (json_int_t)now));
    g_autofree char *text = img_text_is(kind, "progress") ? describe_bytes(row, event, now)
                                                          : g_strdup(img_json_text(event, "text"));
    gboolean recorded = is_for_the_record(progress, kind, row, now);
    if (recorded) {
        erase(progress);
        g_autofree char *line =
            g_strdup_printf("%s: %s%s\n", subject,
                            img_text_matches("step|output|progress", kind) ? "  " : "", text);
        print_harmless(stderr, line);
    }
    gboolean new_stage = img_text_is(kind, "stage");
    img_json_set(row, "text", new_stage ? "" : text);
    if (new_stage)
        img_json_set(row, "stage", text);
    if (img_text_is(kind, "done"))
        json_object_del(progress->rows, subject);
    if (progress->live &&
        (recorded || !img_text_is(kind, "output") || now - progress->last_draw > REDRAW_US))
        draw(progress);
}

void progress_free(Progress *progress)
{
    erase(progress);
    json_decref(progress->rows);
    g_free(progress);
}
