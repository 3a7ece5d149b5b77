/* resolve/resolver.h: fixing an image's inputs to digests.
 *
 * A pin is {ref, digest, manifest}: "repository:tag", what the tag pointed at, and the manifest for
 * the image's platform. A base's pin may add "cuda" (the tag's release), "has_cudnn" (it carries
 * the wanted one), "cudnn" (that one's version), and "requires" and "disables_require" (its
 * NVIDIA_REQUIRE_CUDA and NVIDIA_DISABLE_REQUIRE). "mirrored" means that `lock` copied it.
 */
#pragma once

#include "registry/client.h"
#include "spec/spec.h"

typedef struct ImgResolver ImgResolver; /* Asks each question once. Threads may share it. */

/* Borrows both. */
ImgResolver *img_resolver_new(const ImgWorkspace *workspace, ImgRegistry *registry);
void img_resolver_free(ImgResolver *resolver);

/* What the spec asks of its base, in words. The caller frees it. */
char *img_resolver_question(const ImgWorkspace *workspace, const ImgSpec *spec);

/* These ask the registry, and return a borrowed pin. With no base to be had, the error is
 * IMG_ERROR_NOT_FOUND and lists the nearest tags. */
json_t *img_resolver_base(ImgResolver *resolver, ImgTask *task, const ImgSpec *spec,
                          GError **error);
json_t *img_resolver_pin(ImgResolver *resolver, ImgTask *task, const char *ref,
                         const char *platform, GError **error);

/* Where the catalog's `mirror` keeps the repository of @pin; NULL if it has none. */
char *img_pin_mirror(const ImgWorkspace *workspace, const json_t *pin);

/* What to pull for @pin: "repository@digest", from the mirror if it was copied there. */
char *img_pin_source(const ImgWorkspace *workspace, const json_t *pin);
