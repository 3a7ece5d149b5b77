/* evidence/verdict.h: the document that says what the checks found in a published image. Pure. */
#pragma once

#include "core/json.h"
#include "verify/outcome.h"

typedef struct {
    const char *name, *build, *checks_hash;
    gint64 time;
} ImgVerdictHeading;

/* Its `needs` are as spec/needs.h writes them, or null for an image with no GPU code. */
json_t *img_verdict_write(const ImgVerdictHeading *heading, const ImgPlatform *platform,
                          gboolean is_emulated, const ImgOutcome *outcome);

/* What the GPU checks found on @machine. */
json_t *img_verdict_write_machine(const ImgMachine *machine, gint64 time,
                                  const ImgOutcome *outcome);

/* The verdict of the whole fleet: @first, that of the checks that need no GPU, with the array of
 * the verdicts of @machines. It has failed if one of those has, and has otherwise passed. */
json_t *img_verdict_add_machines(const ImgVerdictHeading *heading, const json_t *first,
                                 const json_t *machines);

/* The ids of the checks that were waived by the verdict @document. */
ImgList *img_verdict_read_waived(const json_t *document);

/* What worked by the verdict @document, as an ImgOutcome has it. NULL if it does not say, or is
 * NULL. */
ImgMap *img_verdict_read_worked(const json_t *document);

/* The verdict of an index: the worst in @platforms, the array of its platforms' verdicts. */
json_t *img_verdict_join(const ImgVerdictHeading *heading, const json_t *platforms);

/* Whether @word, from a verdict document, is one of the two for passing. Accepts NULL. */
gboolean img_verdict_is_pass(const char *word);

/* The GPU that had a say in @outcome, or null, as both verdicts and results describe it. */
json_t *img_verdict_write_gpu(const ImgOutcome *outcome);
