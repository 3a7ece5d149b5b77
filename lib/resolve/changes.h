/* resolve/changes.h: how two entries of a lock differ. Pure. */
#pragma once

#include "config/lockfile.h"

#define IMG_CHANGE_IMAGE "image"
#define IMG_CHANGE_BASE "base"

typedef struct {
    const char *kind; /* A package's, or IMG_CHANGE_IMAGE. */
    char *package;    /* For an image: IMG_CHANGE_BASE, or its reference. */
    char *from, *to;  /* NULL on the side where it is absent. */
    char *id;         /* What is moved away from; NULL unless both sides have it. */
} ImgChange;

/* Of ImgChange, each once: images first, and packages by kind and name. */
GPtrArray *img_changes_find(const ImgLockEntry *before, const ImgLockEntry *after);

/* The id of a change of the package of @pin that starts at the version @from. */
char *img_change_id(const ImgPackagePin *pin, const char *from);

/* The images of @before, but those of @after where @taken, a set of ids, has their change. It has
 * no packages. */
ImgLockEntry *img_changes_mix_images(const ImgLockEntry *before, const ImgLockEntry *after,
                                     const ImgMap *taken);
