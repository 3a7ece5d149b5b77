/* pipeline/attest.h: attaching the evidence of a job's checks to its image, and signing what
 * passed. Private to this folder. */
#pragma once

#include "pipeline/job.h"

/* For @artifact, which is about to get a mark of @kind, or is a new candidate with IMG_MARK_BUILD.
 * An index's evidence is made of what its platforms have.
 *
 * Without a signing key it only warns of a failure, since some registries take nothing but images.
 */
gboolean img_attest(ImgJob *job, const ImgArtifact *artifact, ImgMarkKind kind, GError **error);

/* Whether the signing key, if there is one, has yet to sign a pass of @artifact. */
gboolean img_attest_is_due(const ImgJob *job, const ImgArtifact *artifact);
