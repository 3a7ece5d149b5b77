/* spec/lineage.h: an image that is built on another of the catalog, its *parent*. Pure. */
#pragma once

#include "spec/spec.h"

/* Whether the spec has @component from its parent. */
gboolean img_lineage_has(const ImgSpec *spec, const char *component);

/* The images under @names that are not among them. The caller owns the list. */
ImgList *img_lineage_implied(const ImgCatalog *catalog, const ImgList *names);

/* The ids of the images under @names, on the platforms of those. The caller owns the list. */
ImgList *img_lineage_needed(const ImgWorkspace *workspace, const ImgList *names);

/* @names, and the catalog's images on top of them. The caller owns the list. */
ImgList *img_lineage_with_descendants(const ImgCatalog *catalog, const ImgList *names);

/* The catalog's images on top of @name, parents first. The caller owns the list. */
ImgList *img_lineage_descendants(const ImgCatalog *catalog, const char *name);

/* Of ImgList: those of @names that have no parent, then those that have one image under them, and
 * so on. The caller owns it. */
GPtrArray *img_lineage_generations(const ImgCatalog *catalog, const ImgList *names);

/* For this folder, in this order. The first gives the spec its parent, and the second that on its
 * own platform. The others take over what the parent has, and refuse what contradicts it. */
void img_lineage_find_parent(ImgSpec *spec, const ImgWorkspace *workspace);
void img_lineage_match_platform(ImgSpec *spec, const ImgWorkspace *workspace);
void img_lineage_inherit(ImgSpec *spec);
void img_lineage_inherit_nvcc_host(ImgSpec *spec);
