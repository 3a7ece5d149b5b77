/* publish/follow.h: having an entry's `tags` name what `latest` does. They are whole references,
 * and may be in other repositories and registries. */
#pragma once

#include "published/survey.h"

/* For a survey that has read `latest`. No tag follows it to a build that fails the run's checks. */
gboolean img_follow_latest(const ImgSurvey *survey, const ImgList *tags, GError **error);

/* Brings the evidence of @digest up to date where those of @tags that name it are. */
gboolean img_follow_evidence(ImgTask *task, const ImgPublished *published, const ImgList *tags,
                             const char *digest, GError **error);
