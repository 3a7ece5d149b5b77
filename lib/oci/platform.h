/* oci/platform.h: what an image runs on, such as linux/arm64/v8. A plain value. */
#pragma once

#include <glib.h>

enum { IMG_PLATFORM_WORD_SIZE = 32 };

typedef struct {
    char os[IMG_PLATFORM_WORD_SIZE];
    char architecture[IMG_PLATFORM_WORD_SIZE];
    char variant[IMG_PLATFORM_WORD_SIZE]; /* Each is "" if it is not stated. */
} ImgPlatform;

/* Any of the words may be NULL. */
ImgPlatform img_platform_make(const char *os, const char *architecture, const char *variant);

/* From "os/architecture[/variant]". */
ImgPlatform img_platform_parse(const char *text);

/* As "os/architecture[/variant]"; NULL for NULL. */
char *img_platform_format(const ImgPlatform *platform);

/* Whether @platform is @wanted, which may leave the variant open. */
gboolean img_platform_matches(const ImgPlatform *platform, const ImgPlatform *wanted);
