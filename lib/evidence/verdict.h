/* evidence/verdict.h: the document that says what the checks found in a published image. Pure. */
#pragma once

#include "core/json.h"
#include "verify/outcome.h"

typedef struct {
    const char *name, *build, *checks_hash;
    gint64 time;
} ImgVerdictHeading;

json_t *img_verdict_write(const ImgVerdictHeading *heading, const ImgPlatform *platform,
                          gboolean is_emulated, const ImgOutcome *outcome);

/* What worked by the verdict @document, as an ImgOutcome has it. NULL if it does not say, or is
 * NULL. */
ImgMap *img_verdict_read_worked(const json_t *document);

/* The verdict of an index: the worst in @platforms, the array of its platforms' verdicts. */
json_t *img_verdict_join(const ImgVerdictHeading *heading, const json_t *platforms);

/* Whether @word, from a verdict document, is one of the two for passing. Accepts NULL. */
gboolean img_verdict_is_pass(const char *word);

/* The GPU as both verdicts and results describe it. */
json_t *img_verdict_write_gpu(const ImgTestedGpu *gpu);
