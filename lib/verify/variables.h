/* verify/variables.h: what the checks are told of the name, the fleet and the image's settings.
 * Pure. */
#pragma once

#include "engine/images.h"
#include "spec/spec.h"

/* Environment variables. */
ImgMap *img_variables_make(const ImgWorkspace *workspace, const ImgSpec *spec,
                           const ImgLocalImage *image, guint32 nonce);
