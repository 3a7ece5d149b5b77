/* recipe/features.h: what in a user's Dockerfile only some builders carry out. The others pass over
 * it in silence, and so make something other than what was written. Pure. */
#pragma once
#include "core/error.h"
#include "recipe/step.h"

/* What "# syntax=" says where it names no other language than the usual one. */
#define IMG_DOCKERS_FRONT_END "(.*/)?dockerfile(-upstream)?([:@].*)?"

typedef struct {
    guint line;
    const char *what;
    const char *podman; /* The first Podman that carries it out; NULL if none does. */
} ImgFeature;

/* Of ImgFeature, in the order of their lines. @arguments are those that the build is given. What a
 * builder refuses by itself, such as RUN --mount, is not listed. */
GArray *img_features_find(const ImgSteps *steps, const ImgMap *arguments);

/* Fails with IMG_ERROR_INVALID, naming the line, if a builder that is not BuildKit would pass over
 * one of @features. @podman is its version, or NULL for Docker's classic builder. */
gboolean img_features_require(const GArray *features, const char *podman, GError **error);
