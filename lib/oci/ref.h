/* oci/ref.h: references such as nvidia/cuda:12.4.1-devel-ubuntu22.04. */
#pragma once

#include "core/error.h"

#define IMG_TAG_PATTERN "[A-Za-z0-9_][A-Za-z0-9._-]{0,127}"

typedef struct {
    char *repository; /* In full, with its host: docker.io/nvidia/cuda. */
    char *tag;        /* May be NULL. */
    char *digest;     /* May be NULL. */
} ImgRef;

/* Fails with IMG_ERROR_INVALID. */
ImgRef *img_ref_parse(const char *text, GError **error) G_GNUC_WARN_UNUSED_RESULT;

/* Borrowed: the digest, else the tag, else "latest". */
const char *img_ref_version(const ImgRef *ref);

void img_ref_free(ImgRef *ref);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgRef, img_ref_free)

/* What comes before the first slash of a full @repository. */
char *img_ref_host(const char *repository);

/* What follows the host in a full @repository. */
const char *img_ref_path(const char *repository);

/* "repository:tag" or "repository@digest", whichever @version is. */
char *img_ref_format(const char *repository, const char *version);
