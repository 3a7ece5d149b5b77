/* published/inventories.h: going through the inventories that are attached to published images. */
#pragma once

#include "hosts/hosts.h"
#include "verify/packages.h"

/* One published image. */
typedef struct {
    const char *name, *repository;
    const char *tag, *digest;  /* NULL if not even its builds could be listed. */
    const GPtrArray *packages; /* Of ImgPackage; NULL if they are not known. */
    const GError *error;       /* Why its inventory could not be read; NULL if it has none. */
} ImgInventoried;

/* Is lent @image, which is of the name at @position. Calls for several names run side by side. */
typedef void (*ImgInventoriedFunc)(const ImgInventoried *image, gsize position, void *data);

/* Calls @take for `latest` of each of @names, or for its newest build if it was never promoted; or
 * else for @every_build. Fails if the catalog names no registry. */
gboolean img_inventories_each(ImgHosts *hosts, ImgTask *task, const ImgList *names,
                              gboolean every_build, ImgInventoriedFunc take, void *data,
                              GError **error);

/* Borrowed: why the packages of @image are not known. */
const char *img_inventoried_why_unknown(const ImgInventoried *image);
