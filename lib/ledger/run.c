#include "ledger/run.h"

#include "core/canonical.h"
#include "core/text.h"

void img_run_need_gpu(ImgRun *run)
{
    run->needs_gpu = TRUE;
    g_strlcpy(run->checks, run->gpu_checks, sizeof run->checks);
}

void img_run_recall_gpu(ImgRun *run, const ImgLedger *ledger)
{
    img_foreach (const ImgBuild *, build, ledger->builds) {
        gboolean was_tested_so = img_list_has(build->passed, run->gpu_checks) ||
                                 img_list_has(build->checked, run->gpu_checks);
        if (was_tested_so && img_text_is(build->key, run->key))
            img_run_need_gpu(run);
    }
}

static void stamp_after(ImgRun *run, const char *newest, gint64 began, gint64 now)
{
    g_autofree char *stamp =
        run->short_stamps ? img_stamp_after(newest) : img_stamp_derive(newest, began, now);
    g_strlcpy(run->stamp, stamp, sizeof run->stamp);
}

gint64 img_run_outrank_future(ImgRun *run, const ImgLedger *ledger, gint64 now)
{
    const char *newest = img_ledger_newest_stamp(ledger);
    if (g_strcmp0(newest, run->stamp) <= 0 || !img_stamp_is_past(newest, now))
        return 0;
    stamp_after(run, newest, run->started, now);
    if (!run->is_stale)
        g_strlcpy(run->rank, run->stamp, sizeof run->rank);
    return (img_stamp_time(newest) - now) / G_USEC_PER_SEC;
}

void img_run_outrank_all(ImgRun *run, const ImgLedger *ledger, gint64 now)
{
    const char *newest = img_ledger_newest_stamp(ledger);
    if (g_strcmp0(newest, run->stamp) >= 0)
        stamp_after(run, newest, now, now);
}

gboolean img_run_is_among(const ImgRun *run, const ImgList *hashes)
{
    return img_list_has(hashes, run->checks) || img_list_has(hashes, run->gpu_checks);
}

static void hash_into(char *hash, gsize length, const ImgList *parts)
{
    g_autofree char *digits = img_canonical_hash(length, "[1,'index',%l]", parts);
    g_strlcpy(hash, digits, length + 1);
}

void img_run_join(ImgRun *run, const ImgRun *targets, gsize count)
{
    g_autoptr(ImgList) keys = img_list_new(), checks = img_list_new(), gpu_checks = img_list_new();
    for (gsize i = 0; i < count; i++) {
        img_list_add(keys, targets[i].key);
        img_list_add(checks, targets[i].checks);
        img_list_add(gpu_checks, targets[i].gpu_checks);
        run->needs_gpu |= targets[i].needs_gpu;
    }
    if (*targets[0].key)
        hash_into(run->key, IMG_KEY_LENGTH, keys);
    hash_into(run->checks, IMG_CHECKS_HASH_LENGTH, checks);
    hash_into(run->gpu_checks, IMG_CHECKS_HASH_LENGTH, gpu_checks);
}
