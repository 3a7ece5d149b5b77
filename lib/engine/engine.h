/* engine/engine.h: a connection to the Docker Engine API. */
#pragma once

#include "engine/endpoint.h"
#include "task/task.h"

typedef struct ImgEngine ImgEngine; /* Threads may share it. */

/* Agrees on an API version with the engine at @endpoint. An engine that does
 * not answer is IMG_ERROR_TRANSIENT. */
ImgEngine *img_engine_connect(ImgTask *task, const ImgEndpoint *endpoint, GError **error);
void img_engine_free(ImgEngine *engine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgEngine, img_engine_free)

/* What connecting has shown. */
typedef struct {
    char *host, *api;
    gboolean podman;
    gboolean local; /* It is reached over a unix socket. */
} ImgEngineAbout;

/* What it says when asked. The texts may be NULL. */
typedef struct {
    char *version, *architecture;
    char *root;               /* Where it keeps its data. */
    gboolean uses_containerd; /* As its store of images. */
    char *containerd_address; /* The socket of its containerd. */
    gint64 clock_ahead;       /* Of this machine's, in microseconds. */
} ImgEngineInfo;

const ImgEngineAbout *img_engine_about(const ImgEngine *engine);

/* The engine is asked only once. */
const ImgEngineInfo *img_engine_info(ImgEngine *engine, ImgTask *task, GError **error);

/* Whether it can pull layers that are compressed with zstd. */
gboolean img_engine_reads_zstd(ImgEngine *engine, ImgTask *task);
