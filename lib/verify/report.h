/* verify/report.h: what the probe says of one check, as its result. Its lines are tab-separated:
 *
 *     @failed | @warned   found  file  later  fix
 *     @passed | @skipped | @host | @unsuited   text
 *     @need   kind  what  value
 *     @fact   name  value
 *     @use   name  error, which is empty if it works
 *     @package   kind  name  version  place  [architecture  source  the source's version]
 *
 * A check that has said neither "passed" nor "skipped" has failed. */
#pragma once

#include "engine/fault.h"
#include "verify/outcome.h"

typedef struct {
    char *passed, *skipped, *host; /* The text of each such line; NULL if there was none. */
    char *unsuited;                /* Why this machine can say nothing of the image, or NULL. */
    GPtrArray *needs;              /* Of ImgNeed. */
    ImgMap *facts;
    ImgMap *uses;                   /* Each thing that it tried -> the error, or "" if it works. */
    GPtrArray *packages;            /* Of ImgPackage. */
    GPtrArray *failures, *warnings; /* Of ImgFinding. */
    GString *output;                /* Its last lines. */
} ImgReport;

ImgReport *img_report_new(void);
void img_report_free(ImgReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgReport, img_report_free)

/* Takes in a line of results, and passes over any other. The report's memory stays bounded. */
void img_report_take(ImgReport *report, const char *line);

/* Whether it has failed, with @fault in a finding or in its output. */
gboolean img_report_tells_of(const ImgReport *report, ImgFault fault);

/* Adds a finding of our own: see img_finding_new(). */
void img_report_add(ImgReport *report, ImgCheckStatus status, const char *found, const char *file,
                    const char *later, const char *fix);

/* A failure is waived if there is a @waiver. */
ImgCheckStatus img_report_status(const ImgReport *report, const char *waiver);

ImgCheckResult *img_report_result(const ImgReport *report, const char *id, const char *waiver,
                                  double seconds);
