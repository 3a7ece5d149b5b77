/* engine/build.h: building an image from an uploaded context. */
#pragma once

#include "engine/engine.h"
#include "files/fileset.h"

typedef struct {
    const ImgFileSet *context;
    const char
        *dockerfile; /* Its path in the context. Every image that it names must be in the engine. */
    const char *tag;
    const char *platform;
    const char *network; /* These three may be NULL. */
    const char *builder; /* "buildkit" or "classic"; otherwise one that works on the engine. */
    const json_t *arguments;
    gboolean no_cache;
    /* May be NULL. Asked before a builder other than BuildKit is used, with Podman's version or
     * NULL. */
    gboolean (*allows_classic)(const char *podman, const void *data, GError **error);
    const void *data;
} ImgBuildRequest;

/* The builder that @wanted comes to on this engine; NULL on failure. */
const char *img_build_choose_builder(ImgEngine *engine, ImgTask *task, const char *wanted,
                                     GError **error);

/* Returns the new image's id. If a step fails, the error names it and holds its last lines. */
char *img_build_run(ImgEngine *engine, ImgTask *task, const ImgBuildRequest *build, GError **error);
