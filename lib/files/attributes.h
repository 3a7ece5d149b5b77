/* files/attributes.h: a blob as git's attributes make it in a checkout. Private to this folder. */
#pragma once

#include "files/gittree.h"

/* Fills @content, which must be zeroed, with the file at @node. Only line ends are converted; what
 * takes a program, or differs between git and libgit2, is refused. */
gboolean img_attributes_apply(ImgGitTree *tree, const ImgGitNode *node, git_buf *content,
                              GError **error);
