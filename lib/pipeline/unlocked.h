/* pipeline/unlocked.h: the packages that came into an image past its lock. */
#pragma once

#include "layer/filetree.h"
#include "pipeline/plan.h"

/* A warning that names each package in @tree, the files that the image of @plan adds to its base,
 * which neither its lock nor that of an image under it has at that version. NULL if there is none,
 * or if its packages are not locked. The caller frees it. */
char *img_unlocked_describe(ImgHosts *hosts, const ImgPlan *plan, const ImgFileTree *tree);
