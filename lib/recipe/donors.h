/* recipe/donors.h: an image's *donors*: the other images of the catalog that it takes files from,
 * by its entry's `copy` or because its own Dockerfile names them. */
#pragma once

#include "spec/spec.h"

/* The names of the donors of @spec, each once. One under `copy` need not be in the catalog. */
ImgList *img_donors_list(const ImgWorkspace *workspace, const ImgSpec *spec);
