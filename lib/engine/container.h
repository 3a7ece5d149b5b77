/* engine/container.h: running one command in a throwaway container, by default with no network. */
#pragma once

#include "core/lines.h"
#include "engine/engine.h"
#include "files/fileset.h"
#include "files/untar.h"

#define IMG_OWNER_LABEL "imgctl.owner"

/* What a container is given of the host's, so that it can use a GPU. Each may be NULL. */
typedef struct {
    ImgList *nodes;  /* Device files, by their paths on the host. */
    ImgList *binds;  /* HOST:CONTAINER:ro */
    ImgList *groups; /* The gids that own those files, for a user who is not root. */
    char *driver; /* If devices are requested of the engine: "cdi", or "" for NVIDIA's runtime. */
    char *device; /* The device to request; NULL asks NVIDIA's runtime for all. */
} ImgDevices;

/* All but the image, the owner and the command may be NULL. */
typedef struct {
    const char *image;
    const char *owner;      /* Goes into a label, so that each process cleans up only its own. */
    const ImgList *command; /* Runs in place of the image's entrypoint. */
    const ImgMap *environment;
    const ImgDevices *devices;
    const char *user;        /* In place of the image's. */
    const ImgFileSet *files; /* Laid over the root before it starts. */
    /* Makes the root read-only, but for an empty /tmp and for this folder, which must hold all the
     * files. It is given without its first slash. */
    const char *only_writable;
    /* Set together. They get the last few megabytes of what it printed on each stream. */
    ImgLineFunc take_output, take_errors;
    void *data;
    /* Only for img_container_stream(). With an @input it is a step of a build: it has @network, or
     * else the engine's usual one, and an empty /run/secrets in memory. The engine stores nothing
     * of the input, and removes the container even if this process is killed. */
    const char *input, *network;
} ImgContainer;

/* Returns the exit code, or -1. However it ends, the container is removed. Failing to start is
 * IMG_ERROR_FAILED, with the engine's reason. An engine that stops answering, or a container that
 * was paused, is IMG_ERROR_UNAVAILABLE. */
int img_container_run(ImgEngine *engine, ImgTask *task, const ImgContainer *container,
                      GError **error);

/* Runs the command in /, and lends @take its standard output, however long. The exit code is
 * not asked for, so the output must show by itself that it is whole. Its `take_errors` may be set
 * alone, and gets each line at once. */
gboolean img_container_stream(ImgEngine *engine, ImgTask *task, const ImgContainer *container,
                              ImgStreamFunc take, void *data, GError **error);

/* Hands each file under @path in @image to @take. Nothing is run, so the image need hold no
 * program. */
gboolean img_container_read_files(ImgEngine *engine, ImgTask *task, const char *image,
                                  const char *owner, const char *path, ImgUntarFunc take,
                                  void *data, GError **error);

/* Removes it as far as the engine allows. No task can cancel this. */
void img_container_remove(ImgEngine *engine, const char *id);

/* Removes every container of @owner, and returns how many there were, or -1. */
int img_container_remove_owned(ImgEngine *engine, ImgTask *task, const char *owner, GError **error);
