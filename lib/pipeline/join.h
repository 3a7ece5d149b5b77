/* pipeline/join.h: publishing an image's members as one index, whose marks say what theirs all do.
 * Private to this folder. */
#pragma once

#include "pipeline/job.h"

/* For a job whose members have had their turn. It fails if one of them has. If every platform then
 * has a build, it sees that there is an index of just those, which passes once they all have. */
gboolean img_join_members(ImgJob *job, GError **error);

/* Marks as failed the indexes that consumers could be given, if a member of theirs is. */
gboolean img_join_blame(ImgJob *job, GError **error);

/* Tests the members of the earlier @build, which is the result's artifact, and records the outcome
 * in the registry. A build that lacks a platform has failed, unless `latest` names it already. */
gboolean img_join_retest(ImgJob *job, const ImgBuild *build, GError **error);
