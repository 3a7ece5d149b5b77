/* commands/cyclonedx.h: an image's packages as a CycloneDX document. */
#pragma once

#include "core/json.h"

/* @packages are of ImgPackage. The caller owns the result. */
json_t *img_cyclonedx_write(const GPtrArray *packages, const char *image, const char *id);
