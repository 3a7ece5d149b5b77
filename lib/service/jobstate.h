/* service/jobstate.h: how far a job has come. Pure. */
#pragma once

#include "core/error.h"

typedef enum {
    IMG_JOB_QUEUED,
    IMG_JOB_RUNNING,
    IMG_JOB_DONE,
    IMG_JOB_FAILED,
    IMG_JOB_CANCELLED
} ImgJobState;

/* The words for those in the job database and the API, in their order. Ends with NULL. */
extern const char *const IMG_JOB_STATES[];

/* Whether @word, which may be NULL, is that of @state. */
gboolean img_job_state_is(const char *word, ImgJobState state);

/* That of a job which has ended with @status. */
ImgJobState img_job_state_after(ImgStatus status);
