/* layer/tidy.h: taking out of a tree what tells when, or in which folder, it was installed. */
#pragma once

#include "layer/filetree.h"

/* Leaves out installers' logs, caches and backups, and rewrites the files that name a time or a
 * temporary folder. Doing it twice changes no more. */
gboolean img_tidy_tree(ImgFileTree *tree, GError **error);
