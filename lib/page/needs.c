#include "page/needs.h"

#include "core/text.h"

static void add_list(ImgHtml *html, const char *term, const ImgList *texts)
{
    g_autofree char *line = img_list_join(texts, ", ");
    img_html_add(html, "<dt>%s<dd>%s", term, img_text_or(line, "not known"));
}

static void add_needs(ImgHtml *html, const ImgJobNeeds *needs)
{
    img_html_add(html, "<dl><dt>Driver<dd>%s%s", img_text_or(needs->driver, "not known"),
                 needs->driver ? " or newer" : "");
    if (needs->full_driver && !img_text_is(needs->full_driver, needs->driver))
        img_html_add(html, "; %s or newer to compile its PTX", needs->full_driver);
    add_list(html, "GPUs", needs->archs);
    add_list(html, "CUDA contents", needs->contents);
    img_html_add(html, "</dl>");
}

void img_html_needs(ImgHtml *html, const char *id, const char *heading, const ImgJobFleet *fleet)
{
    if (!fleet || !fleet->needs)
        return;
    img_html_add(html, "<section id=%s><h2>%s</h2>", id, heading);
    add_needs(html, fleet->needs);
    img_foreach (const ImgJobFleet *, each, fleet->platforms) {
        if (!each->needs)
            continue;
        img_html_add(html, "<h3>%s</h3>", img_text_or(each->platform, ""));
        add_needs(html, each->needs);
    }
    img_html_add(html, "</section>");
}
