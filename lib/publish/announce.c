#include "publish/announce.h"

#include "core/clock.h"
#include "ledger/promote.h"
#include "publish/publisher.h"

void img_announce(ImgHosts *hosts, ImgTask *task, const ImgPlan *plan)
{
    if (plan->error || plan->decision.action == IMG_ACTION_NONE)
        return;
    g_autoptr(ImgPublished) published =
        plan->published ? img_published_copy(plan->published)
                        : img_published_find(hosts, task, plan->spec->name, NULL);
    if (!published)
        return;
    ImgRun run = plan->run;
    run.with_latest = TRUE;
    run.short_stamps = published->destination->short_stamps;
    img_run_recall_gpu(&run, published->ledger);
    img_run_outrank_future(&run, published->ledger, img_clock_now());
    g_autoptr(GPtrArray) moves = img_ledger_announce(published->ledger, &run, TRUE);
    img_foreach (const ImgTagMove *, move, moves)
        img_publisher_move(&(ImgSurvey){task, published, &run}, move, NULL);
}
