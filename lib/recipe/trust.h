/* recipe/trust.h: `build.ca_file` for the steps of a build. It is in no key and stays in no image.
 */
#pragma once

#include "config/workspace.h"

/* Where a step finds what it needs for that, if it is copied. A mount is under /dev, since some
 * builders leave the folder that they mount on. */
#define IMG_TRUST_COPY "/.imgctl-trust"
#define IMG_TRUST_MOUNT "/dev" IMG_TRUST_COPY

/* The authorities of `build.ca_file` and of this machine, in PEM. The caller frees it. */
char *img_trust_authorities(const ImgWorkspace *workspace, GError **error);

/* Has every RUN of @dockerfile trust `build.ca_file`, if that is set, and adds what they need for
 * it to @context. @shells, which may be NULL, is as in ImgWrapper. */
gboolean img_trust_supply(const ImgWorkspace *workspace, ImgFileSet *context, GString *dockerfile,
                          gboolean has_mounts, const ImgMap *shells, GError **error);
