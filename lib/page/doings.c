#include "page/doings.h"

#include "core/text.h"
#include "core/units.h"
#include "service/worker.h"

static void add_row(ImgHtml *html, const ImgDoing *doing)
{
    img_html_add(html, "<tr><th scope=row>%s<td>%s<td>%s", doing->subject,
                 img_text_or(doing->stage, ""), img_text_or(doing->step, ""));
    if (doing->total > 0) {
        g_autofree char *done = img_units_size(doing->done), *total = img_units_size(doing->total);
        img_html_add(html, " <progress max=100 value=%d></progress> %s of %s",
                     (int)(100 * doing->done / doing->total), done, total);
    }
    img_html_add(html, "<td class=faint>%s", img_text_or(doing->reuse, ""));
}

void img_html_doings(ImgHtml *html, gint64 job, const char *name)
{
    g_autoptr(GPtrArray) doings = img_worker_list_doings(html->service, job);
    if (img_count(doings) == 0)
        return;
    img_html_add(html, "<table class=jobs id=doings><tbody>");
    img_foreach (const ImgDoing *, doing, doings) {
        gsize length = strcspn(doing->subject, " ");
        if (!name || (strlen(name) == length && g_str_has_prefix(doing->subject, name)))
            add_row(html, doing);
    }
    img_html_add(html, "</table>");
}
