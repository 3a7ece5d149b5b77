/* spec/lineage.h: an image that is built on another of the catalog, its *parent*. Pure. */
#pragma once

#include "spec/spec.h"

/* Whether the spec has @component from its parent. */
gboolean img_lineage_has(const ImgSpec *spec, const char *component);

/* @name and the images under it, as far as the first that comes again or is one too many. Sets
 * *@ends to whether the last has no parent. */
ImgList *img_lineage_chain(const ImgCatalog *catalog, const char *name, gboolean *ends);

/* @names, and the catalog's images on top of them. */
ImgList *img_lineage_with_descendants(const ImgCatalog *catalog, const ImgList *names);

/* The catalog's images on top of @name, parents first. */
ImgList *img_lineage_descendants(const ImgCatalog *catalog, const char *name);

/* For this folder: takes over the parent's versions, CUDA, Python and user, and refuses what
 * contradicts them. */
void img_lineage_inherit(ImgSpec *spec);

/* For this folder: takes over the parent's `nvcc_host`, and refuses another. */
void img_lineage_inherit_nvcc_host(ImgSpec *spec);

#define img_lineage_refuse(spec, ...)                                                              \
    img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "from", "from: " __VA_ARGS__)
