/* layer/tidy.h: taking out of a tree what our installers have left of when and where they ran. */
#pragma once

#include "layer/dates.h"

/* Leaves out the installers' logs and backups, and the caches that their programs make again
 * unasked, and rewrites the records that name a time or a temporary folder. No file is touched if
 * @maker is the user. Doing it twice changes no more. @base, which may be NULL, lists what lies
 * under the tree. */
gboolean img_tidy_tree(ImgFileTree *tree, const ImgFileTree *base, ImgMaker maker, GError **error);
