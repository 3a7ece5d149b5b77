/* config/references.h: telling which image of the catalog a Dockerfile means. Pure. */
#pragma once

#include "config/catalog.h"

/* The name whose `latest` @reference stands for: it is that name, or where that is published, or
 * one of its `tags`. NULL if there is none, or if that is @user itself, or the bare name of its
 * parent. A digest or any other tag stands for one build, and so for none. */
char *img_reference_to_donor(const ImgCatalog *catalog, const char *reference, const char *user);
