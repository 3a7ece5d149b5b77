/* service/worker.h: running one job, with all that it says written to its two logs:
 * logs/<id>/events, an event a line, and logs/<id>/log, the same as text. */
#pragma once

#include "service/service.h"

typedef struct ImgWorker ImgWorker;

/* Marks a queued job as running; NULL if it no longer is one. Its events also go to @watcher, which
 * may be NULL, and it stops when that does. */
ImgWorker *img_worker_begin(ImgService *service, gint64 id, ImgTask *watcher);

/* Of ImgDoing; NULL unless the job runs. */
GPtrArray *img_worker_list_doings(ImgService *service, gint64 id);

/* Does the job's work, records the result, and frees @worker. If the service is stopping, the job
 * is left for its next start. */
void img_worker_run(ImgWorker *worker);
