#include "progress.h"

#include "core/units.h"
#include "print.h"
#include "task/mutex.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum { REDRAW_US = 50000, PLAIN_PROGRESS_US = 10 * G_USEC_PER_SEC };

/* One subject that is at work. */
typedef struct {
    char *stage, *text, *reuse;
    gint64 since;
    char *moving; /* What its bytes are counted for. The rest is about those. */
    gint64 first_done, first_time, last_said;
    gboolean has_moved; /* All its bytes, so the next are another transfer. */
} Row;

struct Progress {
    ImgMutex mutex;
    gboolean live, verbose, quiet;
    ImgMap *rows; /* subject -> Row */
    int drawn;
    gint64 last_draw;
};

static void row_free(Row *row)
{
    g_free(row->stage);
    g_free(row->text);
    g_free(row->reuse);
    g_free(row->moving);
    g_free(row);
}

Progress *progress_new(gboolean verbose, gboolean quiet)
{
    Progress *progress = g_new0(Progress, 1);
    progress->live =
        isatty(STDERR_FILENO) && !img_text_is(g_getenv("TERM"), "dumb") && !verbose && !quiet;
    progress->verbose = verbose;
    progress->quiet = quiet;
    progress->rows = img_map_new_of(row_free);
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
    img_map_each (progress->rows, pair) {
        const Row *row = pair->item;
        g_autofree char *elapsed =
            img_units_duration((progress->last_draw - row->since) / G_USEC_PER_SEC);
        g_autofree char *heading = g_strjoin("  ", pair->key, elapsed, row->reuse, NULL);
        g_autofree char *doing = g_strdup_printf("  %s: %s", img_text_or(row->stage, "start"),
                                                 img_text_or(row->text, ""));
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
static char *describe_bytes(Row *row, const ImgEvent *event, gint64 now)
{
    if (!img_text_is(row->moving, event->text) || event->done < row->first_done || row->has_moved) {
        img_text_assign(&row->moving, event->text);
        row->first_done = event->done;
        row->first_time = row->last_said = now;
    }
    row->has_moved = event->done >= event->total;
    double rate = (double)(event->done - row->first_done) * G_USEC_PER_SEC /
                  (double)(now - row->first_time + 1);
    g_autofree char *done = g_format_size(event->done), *total = g_format_size(event->total);
    if (rate < 1 || now - row->first_time < G_USEC_PER_SEC)
        return g_strdup_printf("%s %s of %s", event->text, done, total);
    g_autofree char *speed = g_format_size((guint64)rate);
    g_autofree char *left =
        img_units_duration((gint64)((double)(event->total - event->done) / rate));
    return g_strdup_printf("%s %s of %s, %s/s, %s left", event->text, done, total, speed, left);
}

static gboolean deserves_a_line(const Progress *progress, ImgEventKind kind, Row *row, gint64 now)
{
    if (progress->quiet)
        return FALSE;
    if (kind == IMG_EVENT_OUTPUT)
        return progress->verbose;
    if (progress->live)
        return kind == IMG_EVENT_DONE;
    if (kind != IMG_EVENT_PROGRESS)
        return TRUE;
    if (now - row->last_said < PLAIN_PROGRESS_US)
        return FALSE;
    row->last_said = now;
    return TRUE;
}

static void print_line(Progress *progress, const char *subject, ImgEventKind kind, const char *text)
{
    gboolean indented = kind >= IMG_EVENT_STEP && kind <= IMG_EVENT_OUTPUT;
    g_autofree char *line = g_strdup_printf("%s: %s%s\n", subject, indented ? "  " : "", text);
    erase(progress);
    print_harmless(stderr, line);
}

/* Returns whether it printed a line. */
static gboolean update_row(Progress *progress, const char *subject, const ImgEvent *event,
                           gint64 now)
{
    Row *row = img_map_find(progress->rows, subject);
    if (!row) {
        row = g_new0(Row, 1);
        row->since = now;
        img_map_put(progress->rows, subject, row);
    }
    g_autofree char *text =
        event->kind == IMG_EVENT_PROGRESS ? describe_bytes(row, event, now) : g_strdup(event->text);
    gboolean printed = deserves_a_line(progress, event->kind, row, now);
    if (printed)
        print_line(progress, subject, event->kind, text);
    if (event->kind == IMG_EVENT_REUSE)
        img_text_assign(&row->reuse, text);
    else
        img_text_assign(&row->text, event->kind == IMG_EVENT_STAGE ? "" : text);
    if (event->kind == IMG_EVENT_STAGE)
        img_text_assign(&row->stage, text);
    if (event->kind == IMG_EVENT_DONE)
        img_map_remove(progress->rows, subject);
    return printed;
}

void progress_show(const ImgEvent *event, void *data)
{
    Progress *progress = data;
    IMG_LOCKED(&progress->mutex);
    const char *subject = img_text_or(event->subject, "imgctl");
    gint64 now = g_get_monotonic_time();
    gboolean printed = TRUE;
    if (event->kind == IMG_EVENT_NOTE)
        print_line(progress, subject, event->kind, event->text);
    else
        printed = update_row(progress, subject, event, now);
    gboolean is_due =
        printed || event->kind != IMG_EVENT_OUTPUT || now - progress->last_draw > REDRAW_US;
    if (progress->live && is_due)
        draw(progress);
}

void progress_free(Progress *progress)
{
    erase(progress);
    img_map_free(progress->rows);
    g_free(progress);
}
