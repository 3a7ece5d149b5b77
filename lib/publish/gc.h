/* publish/gc.h: deleting the builds that ledger/retention.h lets go, while others may publish. */
#pragma once

#include "hosts/hosts.h"
#include "ledger/retention.h"
#include "plan/inputs.h"

typedef struct {
    const ImgList *names;
    gboolean with_parts;
    gsize keep;
    gint64 min_age; /* In seconds. */
    gboolean apply; /* Else nothing is deleted. */
} ImgGcRequest;

typedef struct {
    char *repository;
    ImgFate *fate; /* Without its tenant. */
    gboolean deleted;
} ImgCollectedBuild;

typedef struct {
    GPtrArray *builds; /* Of ImgCollectedBuild. */
    ImgList *warnings;
    ImgList *kits; /* The references of the spent kits: see publish/kit.h. */
} ImgCollected;

/* Fills @collected, which must be zeroed, also if it fails. */
gboolean img_gc(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                const ImgGcRequest *request, ImgCollected *collected, GError **error);
void img_collected_clear(ImgCollected *collected);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgCollected, img_collected_clear)
