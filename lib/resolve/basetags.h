/* resolve/basetags.h: choosing among NVIDIA's tags. Pure, and blind to the order of the list. */
#pragma once

#include "spec/spec.h"

/* The `devel` tags for the spec's system and CUDA, newest patch first: [{tag, cuda, cudnn}].
 * cudnn is the major version that the tag states, "" for a bare -cudnn-, and absent for none. */
json_t *img_basetags_candidates(const json_t *tags, const ImgSpec *spec);

/* A few `devel` tags that come close to what the spec wants, for a refusal. */
json_t *img_basetags_nearest(const json_t *tags, const ImgSpec *spec);
