/* service/sharing.h: letting an equal request share a job.
 *
 * Equal text on an equal workspace is not enough, since a tag may have moved. A job that has not
 * yet resolved its inputs can be joined, because it will do so afterwards. One that has can be
 * joined only by a request that resolves to the same. */
#pragma once

#include "commands/command.h"
#include "service/service.h"

/* What @command resolves to, if there is a job that it could join by that; else NULL. The caller
 * frees it. */
char *img_sharing_resolve(ImgService *service, const ImgCommand *command, const char *fingerprint,
                          const char *snapshot);

/* With the mutex held. The id of the job that a request with these @inputs has joined; 0 if none.
 */
gint64 img_sharing_join(ImgService *service, const char *fingerprint, const char *snapshot,
                        const char *inputs);

/* Resolves a job's inputs, again if anyone joins it meanwhile. */
void img_sharing_settle(ImgService *service, ImgRunning *running, const char *copy,
                        const ImgCommand *command, ImgTask *task);
