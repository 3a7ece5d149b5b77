/* layer/split.h: dividing a tree into layers, so that a changed package changes few bytes. Pure.
 *
 * A large package gets a layer. The small ones that were installed together start as one group,
 * which is halved, by one more bit of a hash of their names, for as long as it is large. So a
 * package that is added or updated changes its own group and no other. What no package owns is
 * treated as one for each folder, but for small files, which go in the last layers. Files that have
 * the time of the build never share a layer with a package of our installers'. */
#pragma once

#include "layer/filetree.h"

/* The most layers that a tree is given, and the fewest that a caller may ask for. */
enum { IMG_SPLIT_MOST = 64, IMG_SPLIT_FEWEST = 3 };

/* A package of this many bytes gets a layer of its own. */
enum { IMG_SPLIT_LARGE = 8 << 20 };

/* One of this many is the last to lose that to the budget, and lies under the others of its kind.
 * So what is added later seldom moves it. */
enum { IMG_SPLIT_HUGE = 64 << 20 };

/* What goes into one layer. */
typedef struct {
    char *title;       /* What it holds, in words. */
    GPtrArray *nodes;  /* Of ImgNode, by path, with the folders that lead to them. */
    gboolean is_large; /* It is one large package. Those lie under all others. */
} ImgSlice;

/* Of ImgSlice: at most @budget, the lowest first. They borrow the content of @tree. */
GPtrArray *img_split_tree(const ImgFileTree *tree, guint budget);
