/* service/sharing.h: letting an equal request share a job.
 *
 * Equal text on an equal workspace is not enough, since a tag may have moved. A job that has not
 * yet resolved its inputs can be joined, because it will do so afterwards. One that has can be
 * joined only by a request that resolves to the same. */
#pragma once

#include "commands/command.h"
#include "service/service.h"

/* What @command resolves to, if there is a job that it could join by that; else NULL. */
char *img_sharing_resolve(ImgService *service, const ImgCommand *command, const char *fingerprint,
                          const char *snapshot);

/* Adds a request with these @inputs to an equal job, and returns that job's id; 0 if there is none.
 * Call it with the service's mutex held. */
gint64 img_sharing_join(ImgService *service, const char *fingerprint, const char *snapshot,
                        const char *inputs);

/* Resolves a job's inputs, again if anyone joins it meanwhile. */
void img_sharing_settle(ImgService *service, ImgRunning *running, const char *copy,
                        const ImgCommand *command, ImgTask *task);
