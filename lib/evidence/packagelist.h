/* evidence/packagelist.h: an inventory's packages in short. It is an annotation of the inventory,
 * and so comes with the list of referrers, which saves `find` two of four requests for each image.
 * Pure.
 *
 * A line of the list has a kind, a place and a platform, then names and versions in turn, all
 * parted by tabs. A second annotation, which format 1 lacks, has a line for each package whose
 * source is not named and numbered as it is: its position in the list, and the source's name and
 * version. */
#pragma once

#include "core/map.h"
#include "verify/packages.h"

/* Adds the annotations for @packages to @notes, unless they would be too long. */
void img_package_list_write(const GPtrArray *packages, ImgMap *notes);

/* Of ImgPackage; NULL if @notes have no list. */
GPtrArray *img_package_list_read(const ImgMap *notes);
