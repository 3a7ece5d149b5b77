/* service/nightly.h: one night's work: fetch, build, look at the bases, sync, collect, report. */
#pragma once

#include "pipeline/command.h"
#include "service/service.h"

/* @copy is the workspace's snapshot, unless its catalog names a git branch to use instead. The
 * result is a build's, with "counts" and "warnings", and "sync" and "gc" where those ran. */
json_t *img_nightly_run(ImgService *service, const char *copy, json_t *request,
                        const ImgShared *shared, ImgTask *task);

/* The workspace in the daemon's own checkout, or NULL if @settings name no git branch. */
char *img_nightly_checkout(const ImgService *service, const json_t *settings);
