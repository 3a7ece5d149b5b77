/* publish/attest.h: attaching the evidence of a proof to its image, signing what passed, and then
 * writing the mark of its verdict. Promotion follows only such marks, which is what puts a
 * signature ahead of `latest`. Private to this folder. */
#pragma once

#include "prove/prove.h"
#include "publish/publisher.h"

typedef enum {
    IMG_BUILT_EARLIER,
    IMG_BUILT_BY_THIS_RUN, /* So it is proven that a holder of the key built it. */
    IMG_JUST_PUSHED,       /* By this run, and nothing is attached to it yet. */
} ImgBuiltWhen;

/* An index has no target and no proof: its evidence is made of what its platforms have. */
typedef struct {
    const ImgArtifact *artifact;
    const ImgTarget *target;
    const ImgProof *proof;
    ImgBuiltWhen built;
    /* In place of a proof: the testimony of the checks that need no GPU, and an array of the
     * verdicts of machines. */
    const json_t *testimony, *machines;
} ImgAttested;

/* The testimony of a proof that leaves an image a candidate: see evidence/testimony.h. */
json_t *img_attest_testimony(const ImgPublisher *publisher, const ImgAttested *attested);

/* Attaches the @testimony of a machine that has passed @artifact, and then its mark. Without a
 * signing key the mark will do. */
gboolean img_attest_machine(const ImgPublisher *publisher, const ImgArtifact *artifact,
                            const json_t *testimony, GError **error);

/* Attaches the evidence, and adds a mark of @kind under the run's checks. A candidate, with
 * IMG_MARK_BUILD, has that mark already. Without a signing key, evidence that cannot be attached
 * is only a warning, since some registries take nothing but images. */
gboolean img_attest(const ImgPublisher *publisher, const ImgAttested *attested, ImgMarkKind kind,
                    GError **error);

/* Attaches the failed verdict, and marks it. A mark that cannot be written is owed. */
void img_attest_failure(const ImgPublisher *publisher, const ImgAttested *attested);

/* Attaches to a build of @target what needs no checks, and returns whether the registry took that.
 * If not it warns, and there is no use in checking the image for the rest. */
gboolean img_attest_is_taken(const ImgPublisher *publisher, const ImgTarget *target,
                             const ImgArtifact *artifact);
