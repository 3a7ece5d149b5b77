/* lock/bump.h: moving the catalog from one version to another. */
#pragma once

#include "config/rewrite.h"
#include "hosts/hosts.h"
#include "plan/inputs.h"

/* An image that the edit touches. */
typedef struct {
    char *name;
    char *was;           /* Its earlier name, or NULL. */
    GPtrArray *problems; /* Of ImgProblem: what is then wrong with it. */
    GError *error;       /* If one of those is an error. */
    char *base;          /* What it is locked to, or NULL. */
    GError *lock_error;  /* Why it could not be locked, or NULL. */
} ImgBumpedImage;

typedef struct {
    const char *field, *from, *to;
    gboolean dry_run;
} ImgBumpRequest;

/* Each array is NULL if the work did not get as far. */
typedef struct {
    GPtrArray *edits;    /* Of ImgEdit. */
    GPtrArray *images;   /* Of ImgBumpedImage. */
    gboolean is_written; /* The catalog, that is. */
} ImgBump;

/* Fills @bump, which must be zeroed, also if it fails. */
gboolean img_bump(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                  const ImgBumpRequest *request, ImgBump *bump, GError **error);
void img_bump_clear(ImgBump *bump);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgBump, img_bump_clear)
