/* verify/report.h: what one check prints, as its result. The lines that count are tab-separated:
 *
 *     @failed | @warned   found  file  later  fix
 *     @passed | @skipped | @host   text
 *     @fact   name  value
 *     @package   kind  name  version  place
 */
#pragma once

#include "core/json.h"

typedef struct ImgReport ImgReport;

ImgReport *img_report_new(void);
void img_report_free(ImgReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgReport, img_report_free)

/* Its memory is bounded, whatever it is given. Returns whether the line was one of those above. */
gboolean img_report_take(ImgReport *report, const char *line);

/* Adds a finding of our own. @status is "failed" or "warned". */
void img_report_add(ImgReport *report, const char *status, const char *found, const char *file,
                    const char *later, const char *fix);

/* Borrowed: {passed, skipped, host, facts, packages}, as far as the check said them. */
const json_t *img_report_said(const ImgReport *report);

/* {id, status, detail, findings[], output}. A failure is "waived" if there is a @waiver. */
json_t *img_report_result(ImgReport *report, const char *id, int exit_code, const char *waiver);
