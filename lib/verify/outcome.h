/* verify/outcome.h: what the checks found in one image. Immutable once it is returned. */
#pragma once

#include "spec/needs.h"
#include "verify/packages.h"

typedef enum {
    IMG_VERDICT_NONE, /* The host got in the way. */
    IMG_VERDICT_PASSED,
    IMG_VERDICT_PASSED_WITHOUT_GPU,
    IMG_VERDICT_FAILED,
} ImgVerdict;

typedef enum {
    IMG_CHECK_PASSED,
    IMG_CHECK_WARNED,
    IMG_CHECK_SKIPPED,
    IMG_CHECK_FAILED,
    IMG_CHECK_WAIVED
} ImgCheckStatus;

/* The words that users see. IMG_VERDICT_NONE has NULL. */
const char *img_verdict_name(ImgVerdict verdict);
const char *img_check_status_name(ImgCheckStatus status);

typedef struct {
    ImgCheckStatus status; /* Failed or warned. */
    char *found;
    char *file, *later, *fix; /* Where it is, what users would see, what to do. Each may be NULL. */
} ImgFinding;

/* Copies the texts. An empty @file, @later or @fix is taken as NULL. */
ImgFinding *img_finding_new(ImgCheckStatus status, const char *found, const char *file,
                            const char *later, const char *fix);
void img_finding_free(ImgFinding *finding);

typedef struct {
    char *id;
    ImgCheckStatus status;
    char *detail;
    GPtrArray *findings; /* Of ImgFinding. */
    char *output;        /* Its last lines, if it failed or was waived; else NULL. */
    char *waiver;        /* The reason for waiving it, or NULL. */
    double seconds;
} ImgCheckResult;

void img_check_result_free(ImgCheckResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgCheckResult, img_check_result_free)

/* The GPU that the checks ran on. */
typedef struct {
    char *name;
    char *arch, *driver, *cuda, *libcuda; /* Each may be NULL: see ImgSeenGpu. */
    ImgGpuRoute route;                    /* IMG_ROUTE_AUTO if we attached none. */
} ImgTestedGpu;

typedef struct {
    ImgVerdict verdict;
    GPtrArray *checks;   /* Of ImgCheckResult. NULL if none could even be chosen. */
    GPtrArray *packages; /* Of ImgPackage, if they were asked for and could all be listed. */
    ImgMap *worked;      /* A check's id -> the ImgList of its uses that work: see uses.h. */
    ImgTestedGpu *gpu;   /* NULL if there was none. */
    char *unsuited;      /* Why the GPU that was there has no say; else NULL. */
    GPtrArray *needs;    /* Of ImgNeed; NULL if it has no GPU code, and after a visit. */
    GError *error;       /* Why it has no verdict, or which checks failed. NULL if it passed. */
} ImgOutcome;

void img_outcome_free(ImgOutcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgOutcome, img_outcome_free)
