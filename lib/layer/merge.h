/* layer/merge.h: one tree of the changes that two builds have made, one on top of the other. */
#pragma once

#include "layer/filetree.h"

typedef struct {
    const ImgFileTree *base;   /* Lists what lies under both builds. */
    const ImgFileTree *first;  /* What the first build adds to the base. */
    const ImgFileTree *middle; /* Lists the image that the first build makes. */
    const ImgFileTree *second; /* What the second build adds to the first's image. */
} ImgMerge;

/* What both builds add to the base. Nothing is left of a file that the second has replaced or
 * deleted. */
ImgFileTree *img_merge_trees(const ImgMerge *merge, GError **error);
