/* config/carve.h: giving some images of a matrix entries of their own, so that they can be changed
 * alone. Pure. */
#pragma once

#include "config/rewrite.h"

/* @text is the file as it is on disk, from which @catalog was read. Returns it with an entry for
 * each of @names that a matrix stands for, and a rule that excludes it there. Adds each ImgEdit to
 * @edits. The caller must see that the result says the same, which anchors can prevent. */
char *img_carve_catalog(const ImgCatalog *catalog, const char *text, const ImgList *names,
                        GPtrArray *edits);
