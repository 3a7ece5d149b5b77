/* make/unlocked.h: the packages that came into an image past its lock. */
#pragma once

#include "make/make.h"

/* A warning that names each package that @image adds to its base, and that neither its lock nor
 * that of an image under it has at that version. NULL if there is none, or if its packages are not
 * locked. */
char *img_unlocked_describe(const ImgSettings *settings, const ImgImage *image);
