/* verify/packages.h: what to make of an image's packages, [{kind, name, version, place}]. Pure. */
#pragma once

#include "core/json.h"

/* A CycloneDX 1.5 document. @system names the distribution in package URLs. */
json_t *img_packages_cyclonedx(const json_t *packages, const char *image, const char *id,
                               const char *system);

/* [{kind, name, before, after}], sorted, with null on the side where a package is absent. */
json_t *img_packages_diff(const json_t *before, const json_t *after);
