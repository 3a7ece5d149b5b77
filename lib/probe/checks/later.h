/* probe/checks/later.h: the parts of the check `first-use`, which reads what GPU code will ask for
 * once it has a GPU. Each reports what it finds, and returns how many things it has examined. */
#pragma once

#include "probe/image.h"
#include "probe/say.h"

/* CUDA's and the driver's libraries that code opens by name. */
guint img_later_opened(const ImgImage *image);

/* Libraries of one family that would come from two releases. */
guint img_later_families(const ImgImage *image);

/* The member that a package will choose from its files for several CUDAs. */
guint img_later_choices(const ImgImage *image);

/* Kernels that a package ships as sources. */
guint img_later_sources(const ImgImage *image);
