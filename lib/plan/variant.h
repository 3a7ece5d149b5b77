/* plan/variant.h: a target with other packages than it was planned with. A build uses these on its
 * way: one without what has yet to be compiled, and one with the wheels of that. */
#pragma once

#include "plan/target.h"

/* A target that is @like in its run, its key and all else, but has the images and the packages of
 * @solved, which may be @like itself. @pip, unless NULL, has the pins of its pip step. It has
 * nothing to compile. */
ImgTarget *img_variant_new(const ImgWorkspace *workspace, const ImgTarget *like,
                           const ImgTarget *solved, const GPtrArray *pip, GError **error);
