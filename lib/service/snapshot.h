/* service/snapshot.h: copies of the workspace, so that a job is not changed by later edits. They
 * are named by content, so an unchanged workspace is copied once. config/inputs.h has the form. */
#pragma once

#include "config/workspace.h"
#include "service/service.h"

typedef struct {
    char *name;
    char *commit;    /* What the workspace had checked out, or NULL. */
    ImgLease *lease; /* Keeps the copy until a job or the service names it. */
} ImgSnapshot;

/* Copies the workspace as it is at one moment. Fails if it will not hold still. */
ImgSnapshot *img_snapshot_take(const ImgService *service, GError **error);
void img_snapshot_free(ImgSnapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgSnapshot, img_snapshot_free)

/* Fails, and discards the copy, unless it holds what its @name stands for. */
gboolean img_snapshot_verify(const ImgService *service, const char *name, GError **error);

/* Removes the copies that nobody has a lease on and no job needs. */
void img_snapshot_tidy(ImgService *service);

/* Rewrites each copy of format 1 in today's form, for the jobs that name it. Call it before any job
 * runs. */
gboolean img_snapshot_migrate(ImgService *service, GError **error);
