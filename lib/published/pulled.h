/* published/pulled.h: the tags by which consumers pull a catalog's images, which `sync catalog`
 * copies: `latest`, each <key>, and the entries' `tags`. */
#pragma once

#include "hosts/hosts.h"
#include "sync/filter.h"

/* Those of one repository. */
typedef struct {
    char *place;  /* The path that it gets under a target; "" for the catalog's shared one. */
    ImgMap *tags; /* Each tag -> itself. */
} ImgPulled;

/* repository -> ImgPulled, with the tags that exist and that @filter takes. */
ImgMap *img_pulled_find(ImgHosts *hosts, ImgTask *task, const ImgSyncFilter *filter,
                        GError **error);
