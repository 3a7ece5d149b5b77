/* prove/checks.h: verifying an image with a run's engines and settings. */
#pragma once

#include "hosts/hosts.h"
#include "verify/outcome.h"

typedef struct {
    ImgEngineRole role;          /* Of the engine that has the image. */
    const ImgPlatform *platform; /* May be NULL. */
    const ImgSpec *spec;
    const ImgLocalImage *image;
    gboolean final;          /* Else it may do without a required GPU. */
    gboolean inventory;      /* List its packages. */
    const ImgList *only;     /* The ids of the only checks to run; may be NULL. */
    const ImgList *left_out; /* The ids of checks not to run; may be NULL. */
} ImgChecksRequest;

/* Runs the checks. Always returns an outcome. */
ImgOutcome *img_checks_run(ImgHosts *hosts, ImgTask *task, const ImgChecksRequest *request);

/* Fails if the policy requires a GPU, and the test engine has none for @spec. */
gboolean img_checks_require_gpu(ImgHosts *hosts, ImgTask *task, const ImgPlatform *platform,
                                const ImgSpec *spec, GError **error);
