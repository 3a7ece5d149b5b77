#include "service/jobstate.h"

#include "core/text.h"

const char *const IMG_JOB_STATES[] = {"queued", "running", "done", "failed", "cancelled", NULL};

gboolean img_job_state_is(const char *word, ImgJobState state)
{
    return img_text_is(word, IMG_JOB_STATES[state]);
}

ImgJobState img_job_state_after(ImgStatus status)
{
    if (status == IMG_STATUS_OK)
        return IMG_JOB_DONE;
    return status == IMG_STATUS_CANCELLED ? IMG_JOB_CANCELLED : IMG_JOB_FAILED;
}
