/* probe/caller.h: calling the image's libraries. A static program cannot open one, so the probe
 * carries a small dynamic one, made of call/, and has the image's own loader run it. */
#pragma once

#include "probe/image.h"
#include "probe/process.h"

/* Runs the helper's @verb on @arguments, which may be NULL. NULL if the helper cannot run here:
 * there is no loader, or the image is for another processor. */
ImgProcess *img_caller_run(ImgLoader *loader, int seconds, const char *verb,
                           const GPtrArray *arguments);

/* Adds @library to @paths, after the neighbours that must be opened first for it to load. Returns
 * FALSE, and adds nothing, if it cannot load; unless @with_driver, also if it needs the driver. */
gboolean img_caller_add(GPtrArray *paths, const ImgScope *scope, const char *library,
                        gboolean with_driver);

/* For each copy of the library that matches @pattern, which programs or packages get and which can
 * load: a GPtrArray of what to open, in order, to use it. A package's copy comes after those beside
 * it that match the glob @companions, which may be NULL. */
GPtrArray *img_caller_list_copies(const ImgImage *image, const char *pattern,
                                  const char *companions, gboolean with_driver);
