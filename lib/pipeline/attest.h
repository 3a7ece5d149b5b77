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

/* Attaches to @artifact what needs no checks, and returns whether the registry took that. If not it
 * warns, and there is no use in checking the image for the rest. */
gboolean img_attest_is_taken(ImgJob *job, const ImgArtifact *artifact);

/* Whether @artifact lacks any of what a pass is given: a document, or the key's signature. */
gboolean img_attest_is_due(const ImgJob *job, const ImgArtifact *artifact);

/* Whether @artifact lacks a plain document, which checks on any machine would give it. */
gboolean img_attest_is_missing(const ImgJob *job, const ImgArtifact *artifact);
