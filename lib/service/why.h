/* service/why.h: what has changed in an image since it last passed. */
#pragma once

#include "service/jobimage.h"
#include "service/service.h"

/* A pointer is NULL if there is no such thing, or if it is not known. */
typedef struct {
    ImgJobImage *result;    /* The one that was asked about. */
    ImgJobImage *last_pass; /* The last up to that job in which the image passed. */
    gboolean is_compared;   /* The last pass is in an earlier job, and the changes follow. */
    const ImgJobImage *old_base, *new_base; /* The image or platform whose base has moved. */
    char *recipe;                           /* How the recipe has changed, in words. */
    GPtrArray *commits;                     /* Of ImgCommit: those that may have broken it. */
    GPtrArray *packages;                    /* Of ImgPackageChange. */
} ImgWhy;

/* Fills a zeroed @why for the image whose name is @written, as of @job. If that is 0, the job is
 * the newest that tells of the image. Fails with IMG_ERROR_NOT_FOUND if the job did not have it. */
gboolean img_why_find(ImgService *service, const char *written, gint64 job, ImgWhy *why,
                      GError **error);
void img_why_clear(ImgWhy *why);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgWhy, img_why_clear)

/* {name, job, outcome, last_pass, changes: {base, recipe, commits, packages}}. */
json_t *img_why_write(const ImgWhy *why);
