/* daemon.h: handing work and questions to imgd. A json_t returned is a result, as a verb's is. */
#pragma once

#include "service/remote.h"
#include "verb.h"

/* Has the workspace's daemon do the invocation's work. NULL, with no error, if none should. */
json_t *daemon_delegate(const Invocation *invocation, GError **error);

/* One call to the API, whose path has the invocation's first argument in place of a '*'. */
json_t *daemon_ask(const Invocation *invocation, const char *method, const char *path,
                   GError **error);

/* Follows a @job that has been submitted, which it takes; with --detach, returns {job: id}. */
json_t *daemon_follow(const Invocation *invocation, ImgRemote *remote, json_t *job, GError **error);

/* The first argument as a job's id, or the newest job if there is no argument; 0 on failure. */
gint64 daemon_job_id(const Invocation *invocation, ImgRemote *remote, GError **error);
