/* service/remote.h: the daemon as a command sees it. */
#pragma once

#include "core/json.h"
#include "core/lines.h"
#include "task/task.h"

typedef struct ImgRemote ImgRemote;

/* The daemon that serves @home: at $IMGD_SOCKET, in the workspace, or at /run/imgd/imgd.sock.
 * NULL if none answers. */
ImgRemote *img_remote_find(const char *home, ImgTask *task);

/* The daemon that serves @home; else the history that one left, which only answers questions. */
ImgRemote *img_remote_open(const char *home, ImgTask *task, GError **error);

void img_remote_free(ImgRemote *remote);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgRemote, img_remote_free)

/* Whether the daemon has this process's engine and Docker config, and so would do the same work. */
gboolean img_remote_is_like_us(const ImgRemote *remote);

/* Calls the API. @path may have a query. A refusal is an error with the daemon's message and exit
 * status. */
json_t *img_remote_call(ImgRemote *remote, ImgTask *task, const char *method, const char *path,
                        const json_t *body, GError **error);

/* Hands over each line of a job's "log" or "events"; with @follow, until the job ends. That
 * outlasts a restart of the daemon. */
gboolean img_remote_read(ImgRemote *remote, ImgTask *task, gint64 job, const char *which,
                         gboolean follow, ImgLineFunc take, void *data, GError **error);

/* Shows a job's events in @task, and returns its result. If @task is cancelled, so is the job,
 * unless somebody else wants it too. */
json_t *img_remote_await(ImgRemote *remote, ImgTask *task, gint64 job, GError **error);
