/* evidence/verdict.h: the document that says what the checks found in a published image. Pure. The
 * caller owns the results. */
#pragma once

#include "core/json.h"
#include "verify/outcome.h"

typedef struct {
    const char *name, *build, *checks_hash;
    gint64 time;
} ImgVerdictHeading;

json_t *img_verdict_write(const ImgVerdictHeading *heading, const ImgPlatform *platform,
                          gboolean is_emulated, const ImgOutcome *outcome);

/* That of an index, from the array of its platforms'. It is the worst of them. */
json_t *img_verdict_join(const ImgVerdictHeading *heading, const json_t *members);

/* Whether the word in such a document, which may be NULL, is one of the two for passing. */
gboolean img_verdict_is_pass(const char *word);

/* Also for results. */
json_t *img_verdict_write_gpu(const ImgTestedGpu *gpu);
