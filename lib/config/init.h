/* config/init.h: a new workspace, perhaps from a list of names. */
#pragma once

#include "config/workspace.h"

/* Where its images come from. All may be NULL. */
typedef struct {
    const char *names_file;
    const char *entry; /* Counts if there is no such file: an item of `images`, as YAML. */
    const char *registry;
} ImgInitRequest;

/* Fails if @home has a catalog. */
gboolean img_init_accept(const char *home, GError **error);

/* Writes the catalog of @home, and opens it. */
ImgWorkspace *img_init(const char *home, const ImgInitRequest *request, GError **error);
