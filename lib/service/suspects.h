/* service/suspects.h: the commits that may have broken an image. */
#pragma once

#include "core/json.h"

/* Of ImgCommit, newest first: the oldest 20 commits that changed something which the image @name
 * reads, between the outcomes @good and @bad, as the history has them. NULL if git in the workspace
 * @home does not have both. The caller owns the array. */
GPtrArray *img_suspects_find(const char *home, const char *name, const json_t *good,
                             const json_t *bad);
