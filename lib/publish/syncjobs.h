/* publish/syncjobs.h: from addresses and the catalog's jobs to copies between stores. */
#pragma once

#include "config/lockfile.h"
#include "hosts/hosts.h"
#include "sync/sync.h"

typedef struct {
    const char *first,
        *second;            /* A source and a target; or a job's name; or neither, for all jobs. */
    ImgSyncFilter filter;   /* What is set in it replaces a job's own. */
    const ImgList *without; /* Earlier exports, whose blobs are left out. */
    const char *folder;     /* What relative paths in all those start from, or NULL. */
    gboolean dry_run;
    gboolean check;      /* A dry run too. */
    const ImgLock *lock; /* It says what the source `mirror` holds. */
} ImgSyncRequest;

/* Sets *@result, which the caller owns, unless it fails before copying. */
gboolean img_sync_request_run(ImgHosts *hosts, ImgTask *parent, const ImgSyncRequest *request,
                              ImgSyncResult **result, GError **error);

/* A text that changes with any digest that the sources would give. */
char *img_sync_request_sources(ImgHosts *hosts, ImgTask *task, const ImgSyncRequest *request,
                               GError **error);
