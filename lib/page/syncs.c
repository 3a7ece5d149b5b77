#include "page/syncs.h"

#include "core/secrets.h"
#include "core/text.h"
#include "service/schedule.h"
#include "service/syncs.h"

static ImgLook look_of(const ImgSyncNow *sync)
{
    if (!sync->last)
        return (ImgLook){"idle", "○", "not run yet"};
    if (sync->status == IMG_STATUS_OK)
        return (ImgLook){"passed", "✓", "passed"};
    if (sync->status == IMG_STATUS_UNAVAILABLE)
        return IMG_EFFECT_LOOKS[IMG_EFFECT_STOPPED];
    return IMG_EFFECT_LOOKS[IMG_EFFECT_FAILED];
}

static void add_last_run(ImgHtml *html, const ImgSyncNow *sync)
{
    img_html_add(html, " in ");
    img_html_job_link(html, sync->last);
    img_html_add(html, ", ");
    img_html_time(html, sync->last->finished);
    if (sync->status == IMG_STATUS_OK)
        return;
    img_html_add(html, ". %s", sync->succeeded ? "Last success: " : "No success is on record");
    img_html_time(html, sync->succeeded);
    g_autofree char *cause = img_text_first_line(img_text_or(sync->error, ""));
    img_html_add(html, ".<div>%s</div>", cause);
}

static void add_when(ImgHtml *html, const ImgSyncNow *sync, const GPtrArray *schedules)
{
    img_foreach (const ImgSchedule *, schedule, schedules) {
        if (!img_text_is(schedule->sync_job, sync->entry->name))
            continue;
        img_html_add(html, "next at ");
        img_html_time(html, schedule->next);
        return;
    }
    img_html_add(html, "%s",
                 sync->is_nightly ? "with each nightly" : "imgd has no schedule for it");
}

void img_html_syncs(ImgHtml *html, const GPtrArray *syncs, const GPtrArray *schedules)
{
    if (syncs->len == 0)
        return;
    img_html_add(html, "<section id=syncs><h2>Sync jobs</h2><ul class=notes>");
    img_foreach (const ImgSyncNow *, sync, syncs) {
        img_html_add(html, "\n<li><b>%s</b>: ", sync->entry->name);
        img_html_badge(html, look_of(sync));
        if (sync->last)
            add_last_run(html, sync);
        g_autofree char *route = g_strconcat(sync->entry->from, " to ", sync->entry->to, NULL);
        g_autofree char *shown = img_secrets_hide(route);
        img_html_add(html, "<div class=faint>From %s; ", shown);
        add_when(html, sync, schedules);
        img_html_add(html, "</div>");
    }
    img_html_add(html, "</ul></section>");
}
