#include "fuzz.h"
#include "ledger/ledger.h"
#include "ledger/stamp.h"
#include "resolve/basetags.h"
#include "sync/filter.h"

void fuzz(const char *text, G_GNUC_UNUSED gsize size)
{
    g_autoptr(ImgList) tags = img_list_split(text, "\n");
    g_autoptr(ImgSpec) spec = img_spec_new(fuzz_workspace(), "a-linux-jammy-cuda12.4");
    img_array_free(img_basetags_candidates(tags, spec));
    img_array_free(img_basetags_nearest(tags, spec));
    img_array_free(img_filter_tags(tags, &(ImgSyncFilter){.versions = img_at(tags, 0)}, NULL));
    g_autoptr(ImgLedger) ledger = img_ledger_new();
    img_ledger_read(ledger, tags, "");
    img_stamp_time(img_ledger_newest_stamp(ledger));
}
