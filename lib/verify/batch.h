/* verify/batch.h: one container, in which the probe runs a script or several checks of its own. */
#pragma once

#include "verify/report.h"
#include "verify/suite.h"
#include "verify/verify.h"

#define IMG_TESTER_ID "@tester" /* The probe's job that says which GPU there is. */

typedef struct {
    const ImgCheck *check;
    ImgReport *report; /* NULL until it has run to its end. */
    double seconds;
} ImgCheckRun;

typedef struct {
    const ImgVerify *verify;
    GBytes *probe;
    const ImgMap *variables; /* What the checks are told. */
    const ImgGpuAccess *gpu; /* NULL for no GPU. */
    GPtrArray *runs;         /* Of ImgCheckRun. */
} ImgBatch;

/* Gives every run its report. Where the machine got in the way, by killing the container or in a
 * way that a check noticed, it fails with IMG_ERROR_UNAVAILABLE instead. */
gboolean img_batch_run(ImgTask *task, const ImgBatch *batch, GError **error);

/* Gives the runs of a batch their reports, from the lines that the probe prints. */
typedef struct {
    const ImgBatch *batch;
    ImgTask *task;
    ImgReport *pending; /* Of the check that has not ended yet. The reader's maker frees it. */
} ImgBatchReader;

/* Takes in one line, for the ImgBatchReader in @data. */
void img_batch_take_result(const char *line, void *data);

/* Once the probe has ended with @exit_code: fails with IMG_ERROR_UNAVAILABLE if a run has no
 * report, or one that blames the machine. */
gboolean img_batch_conclude(const ImgBatchReader *reader, int exit_code, GError **error);

/* Takes the reports from the runs of @batch. */
void img_batch_forget(const ImgBatch *batch);

/* Whether @check shares its container with no other. */
gboolean img_batch_is_for_one(const ImgCheck *check);

/* Gives @container the user and the root that @check, which may be NULL, is run with. */
void img_batch_confine(const ImgCheck *check, ImgContainer *container);

/* The seconds that its checks are given in all. */
gint64 img_batch_seconds(const ImgBatch *batch);

/* What the batch's container runs. */
ImgList *img_batch_command(const ImgBatch *batch);

/* The variables that no other batch has. */
ImgMap *img_batch_own_variables(const ImgBatch *batch);

/* All that the batch's container is given. */
ImgMap *img_batch_environment(const ImgBatch *batch);
