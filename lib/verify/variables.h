/* verify/variables.h: what the checks are told of the name, the fleet and the image's settings.
 * Pure. */
#pragma once

#include "spec/spec.h"

/* Environment variables. @image is as the engine describes it. The caller owns the result. */
json_t *img_variables_make(const ImgWorkspace *workspace, const ImgSpec *spec, const json_t *image,
                           guint32 nonce);
