/* spec/needs.h: what an image needs of a machine, as its binaries tell, and whether a machine has
 * that. Needs are bare facts, so that an image's evidence is judged by today's tables. Pure. */
#pragma once

#include "core/json.h"
#include "spec/spec.h"

/* Its kind says what the other two are:
 *
 *     toolkit   "CUDA", and the release of the image's own
 *     cuda      a framework, and the release that it was built for
 *     cudnn     "cuDNN", and the release of one copy
 *     code      a file, and builds of which one must run: cuda12 sm_80 compute_90@8.4|cuda11
 *     require   a variable, and the conditions that NVIDIA's runtime reads in it
 *     compat    "compat driver", and its release
 *     has       a library that asks for nothing more, and its release
 */
typedef struct {
    char *kind, *what, *value;
} ImgNeed;

/* Of ImgNeed. */
GPtrArray *img_needs_new(void);

/* Adds a copy of the three texts, unless @needs has that need, or already very many. */
void img_needs_add(GPtrArray *needs, const char *kind, const char *what, const char *value);

/* An array of [kind, what, value]. */
json_t *img_needs_write(const GPtrArray *needs);

/* Of ImgNeed. NULL unless @written is an array. */
GPtrArray *img_needs_read(const json_t *written);

/* From good to bad. */
typedef enum {
    IMG_FIT_WHOLE,
    IMG_FIT_NO_PTX,   /* It runs, but the driver cannot compile PTX that the image's tools write. */
    IMG_FIT_SHUT_OUT, /* NVIDIA's runtime would not start it. */
    IMG_FIT_NO_CODE,  /* Some of it has no code for the GPU. */
    IMG_FIT_NEVER,    /* Its CUDA or its cuDNN does not work there. */
} ImgFitLevel;

typedef struct {
    ImgFitLevel level;
    char *reason; /* NULL for a whole fit. */
} ImgFit;

void img_fit_clear(ImgFit *fit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgFit, img_fit_clear)

/* The worst that holds on any GPU of @machine. What is not known of that counts as suitable. */
ImgFit img_needs_fit(const ImgWorkspace *workspace, const GPtrArray *needs,
                     const ImgMachine *machine);

/* The sum of an image's needs. It borrows its texts from the tables. */
typedef struct {
    const char *driver;      /* The oldest that runs it, or NULL. */
    const char *full_driver; /* The oldest that also compiles its tools' PTX, or NULL. */
    ImgList *archs;          /* The GPUs that it runs on, as bare numbers. */
} ImgNeedsSummary;

ImgNeedsSummary img_needs_summarise(const ImgWorkspace *workspace, const GPtrArray *needs);
