/* engine/lifecycle.h: the steps of a container's life, for the other files of this folder. */
#pragma once

#include "core/json.h"
#include "engine/container.h"

/* What it is created from. */
json_t *img_container_describe(const ImgContainer *container);

/* Returns its id, which the caller frees. */
char *img_container_create(ImgEngine *engine, const json_t *body, GError **error);

gboolean img_container_upload(ImgEngine *engine, ImgTask *task, const char *id,
                              const ImgFileSet *files, GError **error);

/* @files, which may be NULL, are uploaded first. */
gboolean img_container_start(ImgEngine *engine, ImgTask *parent, const char *id,
                             const ImgFileSet *files, GError **error);

/* Returns its exit code, or -1. */
int img_container_await(ImgEngine *engine, ImgTask *task, const char *id, GError **error);
