/* lock/bases.h: what has become of the images that the catalog starts from. */
#pragma once

#include "hosts/hosts.h"
#include "plan/inputs.h"

typedef enum {
    IMG_UPSTREAM_CURRENT,
    IMG_UPSTREAM_MOVED,
    IMG_UPSTREAM_GONE,
    IMG_UPSTREAM_UNKNOWN
} ImgUpstreamState;

const char *img_upstream_state_name(ImgUpstreamState state);

/* What a pin's tag is where it came from. */
typedef struct {
    ImgUpstreamState state;
    char *now;     /* The digest that it points at, if it is there. */
    GError *error; /* Why that is unknown; else NULL. */
} ImgUpstream;

/* Borrowed. NULL only if @task stops. */
const ImgUpstream *img_upstream_ask(ImgHosts *hosts, ImgTask *task, const ImgPin *pin);

typedef struct {
    ImgPin *pin; /* NULL for one image that has no base; its upstream's error says why. */
    gboolean locked;
    ImgUpstream upstream;
    ImgList *images; /* The names that start from it. */
} ImgBaseUse;

/* Of ImgBaseUse, for the images of @names. */
GPtrArray *img_bases_find(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                          const ImgList *names);
