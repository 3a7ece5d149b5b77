/* spec/platforms.h: the platforms that an image is made for. Pure.
 *
 * An image with several is published as an index, and has a *target* for each. A target's *id* is
 * its key in the lock: the image's name for linux/amd64, and else NAME@linux/arm64. So what is
 * locked stays when another platform is added or dropped. */
#pragma once

#include "spec/spec.h"

/* Borrowed, or NULL: the platform that @word stands for, be it linux/arm64, arm64 or aarch64. */
const ImgPlatform *img_platforms_find(const char *word);

/* Of ImgPlatform: those that @words stand for. Fails on a word that is none. */
GPtrArray *img_platforms_read(const ImgList *words, GError **error);

/* Whether @platform is among @chosen, or nothing is. */
gboolean img_platforms_include(const GPtrArray *chosen, const ImgPlatform *platform);

/* What uname -m says on @platform, which is from this file. */
const char *img_platforms_arch(const ImgPlatform *platform);

/* The ids that the image @name has on each platform that there is. */
ImgList *img_platforms_all_ids(const char *name);

/* The image's name in @id. */
char *img_platforms_name_of(const char *id);

/* For this folder: fills in all that the spec has about platforms. @wanted may be NULL. */
void img_platforms_choose(ImgSpec *spec, const ImgPlatform *wanted);
