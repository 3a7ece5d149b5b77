/* spec/lineage.h: an image that is built on another of the catalog, its *parent*. Pure. */
#pragma once

#include "spec/spec.h"

/* Whether the spec has @component from its parent. */
gboolean img_lineage_has(const ImgSpec *spec, const char *component);

/* The names of the images under @name, its parent first. None if they run in a circle. The caller
 * owns the list. */
ImgList *img_lineage_ancestors(const ImgCatalog *catalog, const char *name);

/* For this folder, in this order. The first gives the spec its parent, and the second that on its
 * own platform. The others take over what the parent has, and refuse what contradicts it. */
void img_lineage_find_parent(ImgSpec *spec, const ImgWorkspace *workspace);
void img_lineage_match_platform(ImgSpec *spec, const ImgWorkspace *workspace);
void img_lineage_inherit(ImgSpec *spec);
void img_lineage_inherit_nvcc_host(ImgSpec *spec);
