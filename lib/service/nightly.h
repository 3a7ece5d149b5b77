/* service/nightly.h: one night as a job: fetch the catalog, do commands/night.h's work, report. */
#pragma once

#include "commands/call.h"
#include "service/service.h"

/* Runs a night on the workspace's snapshot, which @site has, unless its catalog names a git branch
 * to use instead. */
json_t *img_nightly_run(ImgService *service, const ImgCommand *command, const ImgSite *site,
                        ImgTask *task);

/* The workspace in the daemon's own checkout, or NULL if @settings, which may be NULL, name no git
 * branch. */
char *img_nightly_checkout(const ImgService *service, const ImgSettings *settings);
