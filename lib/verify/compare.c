#include "verify/compare.h"

#include "core/clock.h"
#include "core/text.h"
#include "ledger/labels.h"
#include "recipe/recipe.h"

static ImgReport *find_report(const GPtrArray *runs, const char *id)
{
    img_foreach (const ImgCheckRun *, run, runs) {
        if (img_text_is(run->check->id, id))
            return run->report;
    }
    return NULL;
}

/* Labels outlive a FROM, so an image that is held to a name must also be as old as they say. */
static gboolean is_made_for_clusters(const ImgVerify *verify)
{
    const ImgMap *labels = verify->image->config.labels;
    g_autoptr(ImgMap) inputs = img_json_text_to_map(img_map_get(labels, IMG_LABEL_INPUTS));
    if (!img_map_get(inputs, IMG_LOGIN_INPUT))
        return FALSE;
    return !verify->spec->foreign ||
           img_clock_parse(img_map_get(labels, IMG_LABEL_CREATED)) == verify->image->made_at;
}

gboolean img_compare_is_start(const char *id)
{
    return img_text_is(id, IMG_LOGIN_CHECK) || img_text_is(id, IMG_BARE_CHECK);
}

void img_compare_starts(const ImgVerify *verify, const GPtrArray *runs)
{
    ImgUsualStart usual = {find_report(runs, IMG_USUAL_START), find_report(runs, "entrypoint"),
                           is_made_for_clusters(verify)};
    img_foreach (const ImgCheckRun *, run, usual.repeated ? runs : NULL) {
        if (img_compare_is_start(run->check->id) && run->report && run->report->passed)
            img_uses_judge_start(&usual, run->check->id, run->report);
    }
}

ImgReport *img_compare_with_baseline(const ImgVerify *verify, const GPtrArray *runs)
{
    const ImgBaseline *baseline = verify->baseline;
    ImgReport *report = img_report_new();
    guint count = 0;
    img_foreach (const ImgCheckRun *, run, runs) {
        if (run->report && !img_map_get(verify->spec->entry->waive, run->check->id))
            count += img_uses_compare(baseline, run->check->id, run->report, report);
    }
    if (baseline->why_unknown) {
        g_autofree char *found = g_strdup_printf("it was not compared with %s: %s",
                                                 baseline->origin, baseline->why_unknown);
        img_report_add(report, IMG_CHECK_WARNED, found, NULL, NULL, NULL);
    }
    if (count > 0)
        report->passed =
            g_strdup_printf("%u things that worked in %s still do", count, baseline->origin);
    else
        report->skipped =
            g_strdup_printf("nothing that is recorded of %s was tried", baseline->origin);
    return report;
}

ImgMap *img_compare_list_working(const GPtrArray *runs)
{
    ImgMap *worked = img_map_new_of(img_array_free);
    img_foreach (const ImgCheckRun *, run, runs) {
        g_autoptr(ImgList) uses = run->report ? img_uses_working(run->report) : NULL;
        if (*run->check->id != '@' && img_count(uses) > 0)
            img_map_put(worked, run->check->id, g_steal_pointer(&uses));
    }
    return worked;
}
