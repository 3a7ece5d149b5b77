/* recipe/trust.h: `build.ca_file` for the steps of a build. It is in no key and stays in no image.
 */
#pragma once

#include "config/workspace.h"

/* The authorities of `build.ca_file` and of this machine, in PEM. The caller frees it. */
char *img_trust_authorities(const ImgWorkspace *workspace, GError **error);

/* Has every RUN of @dockerfile trust `build.ca_file`, if that is set, and adds what they need for
 * it to @context. */
gboolean img_trust_supply(const ImgWorkspace *workspace, ImgFileSet *context, GString *dockerfile,
                          gboolean has_mounts, GError **error);
