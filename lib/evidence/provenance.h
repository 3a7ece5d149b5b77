/* evidence/provenance.h: how an image was made, as SLSA provenance 1. Pure. */
#pragma once

#include "core/json.h"

/* It borrows all. Only the name, the key and the build must be set. */
typedef struct {
    const char *name, *key, *build;
    const char *platform, *started, *commit;
    const ImgMap *inputs; /* As a recipe has them. */
    const ImgMap *images; /* Those that it was made of: reference -> digest. */
    const char *builder_version, *builder_commit; /* Of the imgctl that built it; may be NULL. */
} ImgProvenance;

json_t *img_provenance_write(const ImgProvenance *provenance);

/* The commit that the provenance @document names; NULL if it names none, or is NULL. */
const char *img_provenance_commit(const json_t *document);
