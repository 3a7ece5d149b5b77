/* verify/report.h: what the probe says of one check, as its result. Its lines are tab-separated:
 *
 *     @failed | @warned   found  file  later  fix
 *     @passed | @skipped | @host   text
 *     @fact   name  value
 *     @package   kind  name  version  place
 *
 * A check that has said neither "passed" nor "skipped" has failed.
 */
#pragma once

#include "core/json.h"
#include "engine/fault.h"

typedef struct ImgReport ImgReport;

ImgReport *img_report_new(void);
void img_report_free(ImgReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgReport, img_report_free)

/* These two keep its memory bounded, whatever they are given. Other lines are passed over. */
void img_report_take(ImgReport *report, const char *line);
void img_report_add_output(ImgReport *report, const char *line);

/* Borrowed: the last lines of the output. */
const char *img_report_output(const ImgReport *report);

/* Whether it has failed, with @fault in a finding or in those lines. */
gboolean img_report_tells_of(const ImgReport *report, ImgFault fault);

/* Ends a check of our own. @how is "passed" or "skipped". */
void img_report_end(ImgReport *report, const char *how, const char *text);

/* Adds a finding of our own. @status is "failed" or "warned". */
void img_report_add(ImgReport *report, const char *status, const char *found, const char *file,
                    const char *later, const char *fix);

/* Borrowed: {passed, skipped, host, facts, packages}, as far as the check said them. */
const json_t *img_report_said(const ImgReport *report);

/* passed, failed, warned or skipped. A failure is "waived" if there is a @waiver. */
const char *img_report_status(const ImgReport *report, const char *waiver);

/* {id, status, detail, findings[], output} */
json_t *img_report_result(const ImgReport *report, const char *id, const char *waiver);
