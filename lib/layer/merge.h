/* layer/merge.h: one tree of the changes that two builds have made, one on top of the other. */
#pragma once

#include "layer/filetree.h"

typedef struct {
    const ImgFileTree *base;   /* Lists what lies under both. */
    const ImgFileTree *first;  /* What the first build adds to that. */
    const ImgFileTree *middle; /* Lists the image of those two. */
    const ImgFileTree *second; /* What the second build adds to that image. */
} ImgMerge;

/* What both add to the base. Nothing is left of a file that the second has replaced or deleted. The
 * caller owns it. */
ImgFileTree *img_merge_trees(const ImgMerge *merge, GError **error);
