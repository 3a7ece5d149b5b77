/* lock/draft.h: what the catalog would be with one version changed. Nothing is written. */
#pragma once

#include "config/rewrite.h"
#include "spec/problem.h"

/* An image that the edit touches. */
typedef struct {
    char *name;
    char *was;           /* Its earlier name, or NULL. */
    GPtrArray *problems; /* Of ImgProblem: what is then wrong with it. */
    GError *error;       /* If one of those is an error. */
    char *base;          /* What it is locked to, or NULL. */
    GError *lock_error;  /* Why it could not be locked, or NULL. */
} ImgBumpedImage;

/* Each member is NULL if the work did not get as far. */
typedef struct {
    char *before, *after;    /* The text of the catalog. */
    GPtrArray *edits;        /* Of ImgEdit. */
    ImgWorkspace *workspace; /* Under the new text. */
    GPtrArray *images;       /* Of ImgBumpedImage. */
} ImgDraft;

/* Fills @draft, which must be zeroed, also if it fails. The names of @change may be patterns. They
 * take the images on top of them along, and no other. */
gboolean img_draft_make(const ImgWorkspace *workspace, const ImgVersionChange *change,
                        ImgDraft *draft, GError **error);
void img_draft_clear(ImgDraft *draft);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgDraft, img_draft_clear)
