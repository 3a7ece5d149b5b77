#include "page/machines.h"

#include "core/text.h"

enum { ROWS_SHOWN = 8, REASON_SHOWN = 80 };

static const ImgLook LOOKS[IMG_JOB_MACHINE_STATES] = {
    [IMG_JOB_MACHINE_FAILED] = {"failed", "✗", "failed"},
    [IMG_JOB_MACHINE_UNFIT] = {"failed", "≠", "does not fit"},
    [IMG_JOB_MACHINE_AWAITED] = {"waiting", "◔", "awaited"},
    [IMG_JOB_MACHINE_UNKNOWN] = {"idle", "?", "not known"},
    [IMG_JOB_MACHINE_EXCUSED] = {"idle", "○", "excused"},
    [IMG_JOB_MACHINE_PASSED] = {"passed", "✓", "passed"},
    [IMG_JOB_MACHINE_UNUSED] = {"faint", "–", "not for it"},
};

static ImgJobMachine find_cell(const ImgImageNow *image, const char *name)
{
    const ImgJobMachine *told = img_job_fleet_machine(image->fleet, name);
    if (told)
        return *told;
    gboolean is_for_it = img_list_has(image->machines, name);
    return (ImgJobMachine){name,
                           .state = is_for_it ? IMG_JOB_MACHINE_UNKNOWN : IMG_JOB_MACHINE_UNUSED};
}

static ImgJobMachineState most_urgent(const ImgImageNow *image, const GPtrArray *fleet)
{
    ImgJobMachineState urgent = IMG_JOB_MACHINE_UNUSED;
    img_foreach (const ImgMachine *, machine, fleet) {
        ImgJobMachineState state = find_cell(image, machine->name).state;
        urgent = MIN(urgent, state);
    }
    return urgent;
}

/* The image's own page has the whole. */
static void add_short_reason(ImgHtml *html, const char *reason)
{
    g_autofree char *line = img_text_first_line(reason);
    gboolean is_long = g_utf8_strlen(line, -1) > REASON_SHOWN;
    if (is_long)
        *g_utf8_offset_to_pointer(line, REASON_SHOWN) = '\0';
    img_html_add(html, " <small>%s%s</small>", line, is_long ? "…" : "");
}

/* On a narrow screen each cell is a line, which page.css begins with its data-machine. */
static void add_row(ImgHtml *html, const ImgImageNow *image, const GPtrArray *fleet)
{
    img_html_add(html, "\n<tr><th scope=row>");
    img_html_image_link(html, image->name, 0);
    img_foreach (const ImgMachine *, machine, fleet) {
        ImgJobMachine cell = find_cell(image, machine->name);
        img_html_add(html, "<td data-machine='%s'>", img_text_or(machine->name, ""));
        img_html_badge(html, LOOKS[cell.state]);
        if (cell.reason)
            add_short_reason(html, cell.reason);
    }
}

static void add_table(ImgHtml *html, const GPtrArray *rows, guint from, guint to,
                      const GPtrArray *fleet)
{
    img_html_add(html,
                 "<div class=wide><table class=machines><thead><tr><th scope=col>Newest build of");
    img_foreach (const ImgMachine *, machine, fleet)
        img_html_add(html, "<th scope=col>%s", img_text_or(machine->name, ""));
    img_html_add(html, "<tbody>");
    for (guint i = from; i < to; i++)
        add_row(html, rows->pdata[i], fleet);
    img_html_add(html, "\n</table></div>");
}

gboolean img_html_machine_table(ImgHtml *html, const GPtrArray *images, const GPtrArray *fleet)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_autoptr(ImgList) counts = img_list_new();
    for (ImgJobMachineState state = 0; state < IMG_JOB_MACHINE_UNUSED; state++) {
        guint before = rows->len;
        img_foreach (ImgImageNow *, image, images) {
            if (most_urgent(image, fleet) == state)
                g_ptr_array_add(rows, image);
        }
        guint folded = rows->len - MIN(rows->len, MAX(before, ROWS_SHOWN));
        if (folded > 0)
            img_list_addf(counts, "%u %s", folded, LOOKS[state].words);
    }
    if (rows->len == 0)
        return FALSE;
    img_html_add(html, "<section id=machines><h3>On each machine</h3>");
    add_table(html, rows, 0, MIN(rows->len, ROWS_SHOWN), fleet);
    if (rows->len > ROWS_SHOWN) {
        g_autofree char *rest = img_list_join(counts, ", ");
        img_html_add(html, "<details><summary>More images: %s</summary>", rest);
        add_table(html, rows, ROWS_SHOWN, rows->len, fleet);
        img_html_add(html, "</details>");
    }
    img_html_add(html, "</section>");
    return TRUE;
}

static void add_list(ImgHtml *html, const GPtrArray *machines)
{
    img_html_add(html, "<table class=checks><tbody>");
    img_foreach (const ImgJobMachine *, machine, machines) {
        img_html_add(html, "<tr><th scope=row>%s<td>", machine->name);
        img_html_badge(html, LOOKS[machine->state]);
        img_html_add(html, "<td class=detail>%s", img_text_or(machine->reason, ""));
    }
    img_html_add(html, "</table>");
}

void img_html_machines(ImgHtml *html, const char *heading, const ImgJobFleet *fleet)
{
    if (!fleet || fleet->machines->len == 0)
        return;
    img_html_add(html, "<section id=machines><h2>%s</h2>", heading);
    add_list(html, fleet->machines);
    img_foreach (const ImgJobFleet *, each, fleet->platforms) {
        if (each->machines->len == 0)
            continue;
        img_html_add(html, "<h3>%s</h3>", img_text_or(each->platform, ""));
        add_list(html, each->machines);
    }
    img_html_add(html, "</section>");
}
