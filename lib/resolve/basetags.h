/* resolve/basetags.h: choosing among NVIDIA's tags. Pure, and blind to the order of the list. */
#pragma once

#include "spec/spec.h"

/* A tag such as 12.4.1-cudnn-devel-ubuntu22.04. */
typedef struct {
    char *tag, *cuda, *system;
    char *cudnn; /* The major version that it states; "" for a bare -cudnn-, and NULL for none. */
} ImgBaseTag;

/* Of ImgBaseTag: those for the spec's system, CUDA and flavour, newest patch first. */
GPtrArray *img_basetags_candidates(const ImgList *tags, const ImgSpec *spec);

/* The releases of CUDA that have a tag for the spec's system and flavour. */
ImgList *img_basetags_cudas(const ImgList *tags, const ImgSpec *spec);

/* A few tags of its flavour that come close to what the spec wants, for a refusal. */
ImgList *img_basetags_nearest(const ImgList *tags, const ImgSpec *spec);
