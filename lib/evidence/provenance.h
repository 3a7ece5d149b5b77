/* evidence/provenance.h: how an image was made, as SLSA provenance 1. Pure. */
#pragma once

#include "core/json.h"

/* It borrows all. Those after the first three may be NULL. */
typedef struct {
    const char *name, *key, *build;
    const char *platform, *started, *commit;
    const ImgMap *inputs; /* As a recipe has them. */
    const ImgMap *images; /* Those that it was made of: reference -> digest. */
    const char *builder_version, *builder_commit; /* Of the imgctl that built it; may be NULL. */
} ImgProvenance;

/* The caller owns it. */
json_t *img_provenance_write(const ImgProvenance *provenance);

/* Borrowed from such a document, which may be NULL; NULL if it names no commit. */
const char *img_provenance_commit(const json_t *document);
