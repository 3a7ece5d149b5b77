/* layer/tidy.h: taking out of a tree what tells when, or in which folder, it was installed. */
#pragma once

#include "layer/filetree.h"

/* Leaves out installers' logs, caches and backups, and rewrites the files that name a time or a
 * temporary folder. Doing it twice changes no more. @base, which may be NULL, lists what lies under
 * it. */
gboolean img_tidy_tree(ImgFileTree *tree, const ImgFileTree *base, GError **error);
