/* engine/lifecycle.h: the steps of a container's life, for the other files of this folder. */
#pragma once

#include "core/json.h"
#include "engine/container.h"

/* What it is created from. */
json_t *img_container_describe(const ImgContainer *container);

/* Returns its id, which the caller frees. */
char *img_container_create(ImgEngine *engine, const json_t *body, GError **error);

/* Gives the container @id the files of @container, if that has any. */
gboolean img_container_upload(ImgEngine *engine, ImgTask *parent, const char *id,
                              const ImgContainer *container, GError **error);

gboolean img_container_start(ImgEngine *engine, ImgTask *parent, const char *id, GError **error);

/* Returns its exit code, or -1. */
int img_container_await(ImgEngine *engine, ImgTask *task, const char *id, GError **error);
