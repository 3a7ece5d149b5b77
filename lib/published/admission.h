/* published/admission.h: whether a signed image is meant for consumers, as far as its repository
 * tells.
 *
 * A signature says that an image passed. Whether it was promoted or rolled back is in the tags of
 * the repository where it was published, and a copy that lacks those tags is taken on its
 * signature. */
#pragma once

#include "config/catalog.h"
#include "published/trust.h"

typedef struct {
    gboolean held, unpromoted, renamed;
} ImgAllowances;

/* Fails with IMG_ERROR_FAILED if @image, whose signed verdict @trust has, is rolled back, was never
 * promoted or goes under another image's name, unless that is @allowed. The `tags` of @catalog are
 * an image's own names. */
gboolean img_admission_check(ImgRegistry *registry, ImgTask *task, const ImgCatalog *catalog,
                             const ImgRef *image, const ImgTrust *trust,
                             const ImgAllowances *allowed, GError **error);
