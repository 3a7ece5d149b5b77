/* service/suspects.h: the commits that may have broken an image. */
#pragma once

#include "service/jobimage.h"

/* Of ImgCommit, newest first: the oldest 20 commits that changed something which the image @name
 * reads, between its results @good and @bad. NULL if git in the workspace
 * @home does not have both. The caller owns the array. */
GPtrArray *img_suspects_find(const char *home, const char *name, const ImgJobImage *good,
                             const ImgJobImage *bad);
