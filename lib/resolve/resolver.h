/* resolve/resolver.h: fixing an image's inputs to digests. */
#pragma once

#include "config/pin.h"
#include "registry/client.h"
#include "spec/spec.h"

typedef struct ImgResolver ImgResolver; /* Asks each question once. Threads may share it. */

/* Borrows its arguments. */
ImgResolver *img_resolver_new(const ImgWorkspace *workspace, ImgRegistry *registry);
void img_resolver_free(ImgResolver *resolver);

/* What the spec asks of its base, in words. */
char *img_resolver_question(const ImgWorkspace *workspace, const ImgSpec *spec);

/* Asks the registry for the base that suits @spec. With none to be had, the error is
 * IMG_ERROR_NOT_FOUND and lists the nearest tags. */
const ImgPin *img_resolver_base(ImgResolver *resolver, ImgTask *task, const ImgSpec *spec,
                                GError **error);

/* The releases of CUDA that have a base for the system and flavour of @spec; none if the registry
 * cannot be asked. */
ImgList *img_resolver_list_cudas(ImgResolver *resolver, ImgTask *task, const ImgSpec *spec);

/* The releases of cuDNN that the bases for the CUDA of @spec have; none if the registry cannot be
 * asked. */
ImgList *img_resolver_list_cudnns(ImgResolver *resolver, ImgTask *task, const ImgSpec *spec);

/* Asks the registry what @ref is on @platform. */
const ImgPin *img_resolver_pin(ImgResolver *resolver, ImgTask *task, const char *ref,
                               const ImgPlatform *platform, GError **error);
