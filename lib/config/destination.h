/* config/destination.h: where one name is published. */
#pragma once

#include "config/settings.h"

#define IMG_PARTS_NAME "imgctl-parts" /* The name that parts are published under. */

typedef struct {
    char *repository;
    char *prefix;          /* Before every tag: "<name>-" in a shared repository, else "". */
    gboolean short_stamps; /* The name leaves no room in its tags for a derived stamp. */
} ImgDestination;

gboolean img_destination_is_set(const ImgSettings *settings);

/* Fails if the catalog names no registry, or if @name is too long for its tags. */
ImgDestination *img_destination_new(const ImgSettings *settings, const char *name, GError **error);
ImgDestination *img_destination_copy(const ImgDestination *destination);
void img_destination_free(ImgDestination *destination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgDestination, img_destination_free)
