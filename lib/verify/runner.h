/* verify/runner.h: the checks of one image while they run. Private to this folder. */
#pragma once

#include "verify/batch.h"

typedef struct {
    const ImgVerify *verify;
    ImgTask *task;
    guint32 nonce;
    GBytes *probe;
    ImgMap *variables;
    GPtrArray *checks;       /* Of ImgCheck: all that the image has. */
    GPtrArray *runs;         /* Of ImgCheckRun, in the order of the report. */
    const ImgGpuAccess *gpu; /* Once one has been attached. */
    gboolean used_gpu;       /* The GPU checks have run, here or elsewhere, and count. */
    char *unsuited;          /* Why the GPU that was there has no say; or NULL. */
} ImgRunner;

ImgRunner img_runner_start(ImgTask *task, const ImgVerify *verify);
void img_runner_clear(ImgRunner *runner);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgRunner, img_runner_clear)

/* Borrowed: a new run of @check, which comes last. */
ImgCheckRun *img_runner_add(ImgRunner *runner, const ImgCheck *check);

/* Borrowed, or NULL. */
ImgCheckRun *img_runner_find(const ImgRunner *runner, const char *id);

/* Borrowed, or NULL. Only our own checks count: a user's cannot vouch for the GPU. */
const char *img_runner_fact(const ImgRunner *runner, const char *name);

/* Of ImgNeed: what its checks have said. */
GPtrArray *img_runner_needs(const ImgRunner *runner);

/* Borrowed, or NULL: the reason for which the check @id is waived. */
const char *img_runner_waiver(const ImgRunner *runner, const char *id);

/* Whether @run has ended, and is of a check and not of another job of the probe's. */
gboolean img_runner_shows(const ImgCheckRun *run);

/* Whether @run is shown, and has failed with no waiver. */
gboolean img_runner_run_failed(const ImgRunner *runner, const ImgCheckRun *run);

/* Whether any run is shown, and has failed with no waiver. */
gboolean img_runner_has_failed(const ImgRunner *runner);

/* Tells the task how @run has ended, if it is shown. */
void img_runner_say(const ImgRunner *runner, const ImgCheckRun *run);

/* Ends @run as skipped, in place of any report that it has. */
void img_runner_skip(ImgCheckRun *run, const char *reason);

/* Skips each run that has not ended. */
void img_runner_skip_the_rest(const ImgRunner *runner, const char *reason);

/* Of ImgBatch: the runs that have not ended and are @on_gpu, or the others, in their order. Each
 * script gets a batch, and the probe's own checks mostly share one. */
GPtrArray *img_runner_batches(const ImgRunner *runner, gboolean on_gpu);

/* Runs each of @batches in a container of the engine; those with a GPU one after another. */
gboolean img_runner_run(const ImgRunner *runner, GPtrArray *batches, GError **error);
