/* evidence/packagelist.h: an inventory's packages in short. It is an annotation of the inventory,
 * and so comes with the list of referrers, which saves `find` two of four requests for each image.
 * Pure.
 *
 * A line has a kind, a place and a platform, then names and versions in turn, all parted by tabs.
 */
#pragma once

#include "verify/packages.h"

#define IMG_PACKAGE_LIST_ANNOTATION "imgctl.packages"

/* NULL if it would be too long for an annotation. */
char *img_package_list_write(const GPtrArray *packages);

GPtrArray *img_package_list_read(const char *text);
