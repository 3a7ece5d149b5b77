/* pipeline/job.h: building or testing one image, as far as the mark of its verdict. Private to this
 * folder. */
#pragma once

#include "pipeline/execute.h"
#include "pipeline/promote.h"

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgPlanInputs *inputs;
    const ImgPlan *plan;
    const ImgBuildOptions *options;
    const ImgMap *shared;
    ImgPromoter promoter; /* Without --push it has only its run. */
    ImgBuildResult *result;
} ImgJob;

ImgBuildResult *img_build_result_new(const ImgPlan *plan);

/* Does what a plan without members calls for. */
gboolean img_job_prove(ImgJob *job, GError **error);

/* Tests the result's artifact, which is the earlier @build, and records the outcome in the
 * registry. It does nothing if that has been through the run's checks as far as they go on this
 * machine. */
gboolean img_job_retest(ImgJob *job, const ImgBuild *build, GError **error);

/* Attaches the evidence to that artifact, and then adds a mark of @kind under the run's checks. */
gboolean img_job_mark(ImgJob *job, ImgMarkKind kind, GError **error);

/* Attaches the failed verdict to @artifact, and marks it. A mark that cannot be written is owed. */
void img_job_mark_failed(ImgJob *job, const ImgArtifact *artifact);

/* Moves build-<key> to @artifact. If the registry refuses, its next list of tags shows the build.
 */
void img_job_point_at_newest(const ImgJob *job, const ImgArtifact *artifact);

/* Whether the checks, which have not failed, were all that promotion asks for. */
gboolean img_job_has_passed(const ImgJob *job);

/* Says it, and adds it to the result's warnings. */
void img_job_warn(const ImgJob *job, const char *format, ...) G_GNUC_PRINTF(2, 3);
