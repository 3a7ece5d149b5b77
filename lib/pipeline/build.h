/* pipeline/build.h: the whole pipeline, for many names side by side. */
#pragma once

#include "pipeline/execute.h"

typedef struct {
    GPtrArray *plans;   /* Of ImgPlan, */
    GPtrArray *results; /* and of ImgBuildResult, in the order of the names, but parents first. */
} ImgBuildReport;

/* The images under @names are brought up to date first, and are reported if that was any work. One
 * image's failure stops only those on top of it. The caller owns the report. */
ImgBuildReport *img_build_all(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                              const ImgList *names, const ImgBuildOptions *options);
void img_build_report_free(ImgBuildReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgBuildReport, img_build_report_free)
