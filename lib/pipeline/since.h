/* pipeline/since.h: which images a change in git affects. */
#pragma once

#include "pipeline/plan.h"

/* Keeps those of @plans whose key or checks differ from what they were at @revision, and makes that
 * difference their action and reason. */
gboolean img_since_narrow(ImgSession *session, ImgTask *task, const char *revision,
                          GPtrArray *plans, GError **error);
