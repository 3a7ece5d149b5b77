/* evidence/cyclonedx.h: an image's inventory, as a CycloneDX 1.5 document. Pure. The caller owns
 * every result. */
#pragma once

#include "core/json.h"
#include "verify/packages.h"

/* Of @packages in @image, whose @version is its id in an engine or its published digest. */
json_t *img_cyclonedx_write(const GPtrArray *packages, const char *image, const char *version);

/* Says in @document that it is of what @repository has under @digest. */
void img_cyclonedx_set_subject(json_t *document, const char *repository, const char *digest);

/* Adds to the document of an index the components in that of one @platform. */
void img_cyclonedx_add_platform(json_t *document, const json_t *image, const char *platform);

/* Of ImgPackage: those that a document of ours lists, each with its platform if it is an
 * index's. */
GPtrArray *img_cyclonedx_read(const json_t *document);
