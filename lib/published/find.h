/* published/find.h: which published images hold a package, by the inventories attached to them. */
#pragma once

#include "evidence/query.h"
#include "hosts/hosts.h"

/* One published image that was looked in. */
typedef struct {
    char *name, *repository;
    char *tag, *digest;  /* NULL if not even its builds could be listed. */
    GPtrArray *packages; /* Of ImgPackage: those that match. NULL if that is not known. */
    GError *error;       /* Why its inventory could not be read; NULL if it has none. */
} ImgSearched;

/* Of ImgSearched: `latest` of each of @names, or its newest build if it was never promoted; or else
 * @every_build. */
GPtrArray *img_find_package(ImgHosts *hosts, ImgTask *task, const ImgList *names,
                            const ImgPackageQuery *query, gboolean every_build, GError **error);
