/* spec/providers.h: which component installs what a spec asks for. That is the one of its name,
 * unless its manifest gives another under `instead`. Pure; all that is returned is borrowed. */
#pragma once

#include "spec/spec.h"

/* For @version of @component, which is "" for any. */
const ImgComponent *img_provider_choose(const ImgWorkspace *workspace, const ImgSpec *spec,
                                        const ImgComponent *component, const char *version);

/* The distribution's own release of @version, or NULL. */
const char *img_provider_packaged(const ImgComponent *provider, const ImgSpec *spec,
                                  const char *version);

/* Its system packages, or NULL. */
const ImgList *img_provider_packages(const ImgComponent *provider, const ImgSpec *spec);

/* Whether @have, a release, is one of @want, which may be "" or a word such as r19c. */
gboolean img_provider_version_suits(const char *want, const char *have);

/* Whether it goes without compilers: it is of a smaller flavour, and has nothing to build with. */
gboolean img_providers_are_slim(const ImgWorkspace *workspace, const ImgSpec *spec);

/* For this folder: refuses what cannot be installed on the spec's system. */
void img_providers_check(ImgSpec *spec, const ImgWorkspace *workspace);
