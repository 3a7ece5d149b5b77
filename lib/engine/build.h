/* engine/build.h: building an image from an uploaded context. */
#pragma once

#include "engine/engine.h"
#include "engine/place.h"
#include "files/fileset.h"
#include "oci/platform.h"

typedef enum { IMG_BUILDER_AUTO, IMG_BUILDER_BUILDKIT, IMG_BUILDER_CLASSIC } ImgBuilder;

/* The words for ImgBuilder, in its order. Ends with NULL. */
extern const char *const IMG_BUILDERS[];

typedef struct {
    const ImgFileSet *context;
    const char *dockerfile; /* Its path in the context. The engine must have its images. */
    const char *tag;
    const ImgPlatform *platform;
    const char *network;     /* May be NULL. */
    const ImgMap *arguments; /* May be NULL. */
    ImgBuilder builder;
    gboolean no_cache;
    const ImgMap *secrets;  /* id -> GBytes. With any, it is BuildKit or nothing. */
    gboolean logs_in;       /* BuildKit may ask for the user's registry logins. */
    gboolean keeps_cache;   /* BuildKit is to note in the image how each layer was made. */
    const char *cache_from; /* An image in a registry to take layers from, or NULL. */
    /* May be NULL. Asked before a builder other than BuildKit is used, with Podman's version or
     * NULL. */
    gboolean (*allows_classic)(const char *podman, const void *data, GError **error);
    const void *data;
    ImgStepPlace *failed_step; /* May be NULL. Set if a step fails. */
} ImgBuildRequest;

/* The builder that @wanted comes to on this engine; IMG_BUILDER_AUTO only on failure. */
ImgBuilder img_build_choose_builder(ImgEngine *engine, ImgTask *task, ImgBuilder wanted,
                                    GError **error);

/* Returns the new image's id. If a step fails, the error names it and holds its last lines. */
char *img_build_run(ImgEngine *engine, ImgTask *task, const ImgBuildRequest *build, GError **error);
