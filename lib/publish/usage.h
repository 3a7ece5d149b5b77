/* publish/usage.h: what the catalog, here and on the branches of gc.branches, still points at. */
#pragma once

#include "hosts/hosts.h"
#include "plan/inputs.h"

typedef struct {
    ImgMap *in_use;    /* As in ledger/retention.h. */
    ImgMap *unknown;   /* The names of which that cannot be told -> why. */
    char *all_unknown; /* Why it cannot be told of any; else NULL. */
} ImgUsage;

/* Fills @usage, which must be zeroed. */
gboolean img_usage_find(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                        ImgUsage *usage, GError **error);
void img_usage_clear(ImgUsage *usage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgUsage, img_usage_clear)
