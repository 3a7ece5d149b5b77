/* recipe/ignore.h: .dockerignore. Its patterns are anchored at the context's root, unlike git's,
 * and the engine leaves applying them to the client. */
#pragma once

#include "config/workspace.h"

typedef struct ImgIgnore ImgIgnore;

/* The rules in @text, which messages call @file. */
ImgIgnore *img_ignore_parse(const char *text, const char *file, GError **error);

/* The rules for the @context of @dockerfile, both as the catalog wrote them. */
ImgIgnore *img_ignore_load(const ImgWorkspace *workspace, const char *dockerfile,
                           const char *context, GError **error);

void img_ignore_free(ImgIgnore *ignore);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgIgnore, img_ignore_free)

/* An ImgFileFilter, whose @data is an ImgIgnore. */
ImgFilterChoice img_ignore_filter(const char *path, void *data);
