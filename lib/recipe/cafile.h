/* recipe/cafile.h: `build.ca_file` for the steps of a build. It is in no key and no image. */
#pragma once

#include "config/workspace.h"
#include "recipe/step.h"

/* Where a step finds trust.sh and the authorities, if they are copied. A mount is under /dev, since
 * some builders leave the folder that they mount on. */
#define IMG_TRUST_COPY "/.imgctl-trust"
#define IMG_TRUST_MOUNT "/dev" IMG_TRUST_COPY

/* The authorities of `build.ca_file` and of this machine, in PEM. */
char *img_cafile_authorities(const ImgWorkspace *workspace, GError **error);

/* Returns @steps with trust.sh in front of each RUN's command, if `build.ca_file` is set, and adds
 * what that reads to @files. With mounts, every line keeps its number. The caller owns the list.
 *
 * @shells has the images that stages start from, each with its shell as an ImgList, which is empty
 * for the usual one. Unless it is NULL, a stage on any other image may have no shell, so its
 * commands are left alone until it has used one. */
ImgSteps *img_cafile_supply(const ImgWorkspace *workspace, const ImgSteps *steps,
                            gboolean has_mounts, const ImgMap *shells, ImgFileSet *files,
                            GError **error);
