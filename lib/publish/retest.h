/* publish/retest.h: asking for a proof of what is published already, and recording its verdict.
 * Private to this folder. */
#pragma once

#include "plan/plan.h"
#include "publish/attest.h"

/* Has the test engine check @artifact, a build of @target, unless only machines of its fleet are
 * awaited; then has those test it; and marks the verdict. Fails if the checks do. Adds at least one
 * ImgProof to @proofs, of which the last has the verdict. */
gboolean img_retest_artifact(ImgPublisher *publisher, const ImgTarget *target,
                             const ImgArtifact *artifact, ImgBuiltWhen built, GPtrArray *proofs,
                             GError **error);

/* Sets *@is_futile if @build, which has been through the checks that need no GPU, can get no
 * further here: the test engine has no GPU either, and no evidence is missing. */
gboolean img_retest_lacks_gpu(const ImgPublisher *publisher, const ImgTarget *target,
                              const ImgBuild *build, gboolean *is_futile, GError **error);

typedef struct {
    ImgVerdict verdict;
    ImgProof *proof; /* NULL for an index, and if no check was run. */
    GError *error;
} ImgRetest;

/* Puts an earlier @build of the plan's image through the present checks, on each platform that is
 * worked on, unless it has been through them as far as they go on this machine. An index that lacks
 * a platform has failed, unless `latest` names it already. The publisher's run stays as it is. */
ImgRetest img_retest_build(const ImgPublisher *publisher, const ImgPlan *plan,
                           const ImgBuild *build);

void img_retest_clear(ImgRetest *retest);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgRetest, img_retest_clear)
