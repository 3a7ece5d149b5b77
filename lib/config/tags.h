/* config/tags.h: the entries' `tags`. Private to this folder. */
#pragma once

#include "config/catalog.h"

/* name -> an ImgList of whole references. It refuses a tag that two images claim, or that the
 * ledger keeps. @origins gives each name's item in the file. */
ImgMap *img_tags_read(const ImgCatalog *catalog, const ImgMap *origins, GError **error);
