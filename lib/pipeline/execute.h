/* pipeline/execute.h: taking one plan through the stages: make, prove and record each target, then
 * publish the whole. */
#pragma once

#include "publish/publish.h"

typedef struct {
    gboolean push;
    gboolean no_promote; /* Leave `latest` alone. */
    gboolean no_build;   /* Only test and promote. */
    gboolean inventory;  /* List the packages of an image that is not pushed, too. */
} ImgBuildOptions;

/* What became of a plan, composed of what its stages returned. Immutable. */
typedef struct {
    ImgPlan *plan;
    GPtrArray *records; /* Of ImgRecord, as the plan has them; NULL for one left alone. */
    ImgPromotion *promotion;
    ImgFigures figures; /* Times are added up. Sizes are those of the platform that costs most. */
    ImgList *warnings;  /* Of all stages. */
    const char *log;    /* The one to read first, or NULL. */
} ImgBuildResult;

/* Takes @plan, which may be refused. @shared is as in ImgMakeOptions. Always returns a result. */
ImgBuildResult *img_execute(ImgHosts *hosts, ImgTask *parent, const ImgPlanInputs *inputs,
                            ImgPlan *plan, const ImgBuildOptions *options, const ImgMap *shared);
void img_build_result_free(ImgBuildResult *result);

/* Borrowed: the record whose error gave the result its status, or else any that has an error. */
const ImgRecord *img_build_result_culprit(const ImgBuildResult *result);
