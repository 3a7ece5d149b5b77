/* config/pin.h: an image that others start from, fixed to a digest. Immutable once it is shared. */
#pragma once

#include "config/settings.h"

/* Any text but the reference and the digests may be NULL. */
typedef struct {
    char *ref;         /* repository:tag */
    char *digest;      /* What the tag pointed at. */
    char *manifest;    /* The digest of the manifest for the image's platform. */
    gboolean mirrored; /* `lock` has copied it. */

    char *requirement;      /* Its NVIDIA_REQUIRE_CUDA. */
    char *disables_require; /* Its NVIDIA_DISABLE_REQUIRE. */
    char *cuda;             /* The release that the tag of a CUDA base names. */
    gboolean has_cudnn;     /* It carries the wanted cuDNN. */
    char *cudnn;            /* The version of the wanted cuDNN that it carries. */

    /* For an image of the catalog that another is built on. Such a pin is in no lock file. */
    char *key;   /* Its key, which stands for it in others' keys. */
    char *local; /* Its name in the engine, if it is not taken from the registry. */

    char *as_written; /* Its JSON, if it is from a lock file, so that no field is lost there. */
} ImgPin;

/* A new pin or a copy is for the caller to fill in or change, and then to share. */
ImgPin *img_pin_new(void);
ImgPin *img_pin_copy(const ImgPin *pin);

ImgPin *img_pin_ref(const ImgPin *pin);
void img_pin_unref(ImgPin *pin); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgPin, img_pin_unref)

/* Borrowed: what stands for it in a key. */
const char *img_pin_identity(const ImgPin *pin);

/* The repository under the catalog's `mirror` for @path; NULL if it has none. */
char *img_mirror_repository(const ImgSettings *settings, const char *path);

/* Where the catalog's `mirror` keeps the repository of @pin; NULL if it has none. */
char *img_pin_mirror(const ImgSettings *settings, const ImgPin *pin);

/* What to pull for @pin: "repository@digest", from the mirror if it was copied there. */
char *img_pin_source(const ImgSettings *settings, const ImgPin *pin);
