/* config/leftovers.h: what still names a version after `bump` has replaced it. */
#pragma once

#include "config/workspace.h"

/* Each value in the entry of @name, and each line in its lists of packages and its Dockerfile, that
 * spells the version @from of @component in a way that does not suit @to, such as cu129 or
 * cuda-toolkit-12-9. Each is "PLACE: TEXT". */
ImgList *img_leftovers_find(const ImgWorkspace *workspace, const char *name, const char *component,
                            const char *from, const char *to);
