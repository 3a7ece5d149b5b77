/* verify/suite.h: the checks that one image must pass. */
#pragma once

#include "spec/spec.h"

#define IMG_CHECKS_FOLDER                                                                          \
    "imgctl-checks" /* Where, under a container's root, the sources are put. */

/* [{id, script, kind, seconds, gpu, after, want, custom}], in the order of the report. script is a
 * path under the folder above, and is absent if the probe does the check itself. kind tells the
 * probe how to run it, want is a component's version, and custom a check from the catalog. */
json_t *img_suite_list(const ImgWorkspace *workspace, const ImgSpec *spec, GError **error);

/* The same for one of the probe's jobs that is no check. The caller owns it. */
json_t *img_suite_probe_job(const char *id);

/* All that one check needs in its container, with the program @probe. */
ImgFileSet *img_suite_files(const ImgWorkspace *workspace, const json_t *check, GBytes *probe,
                            GError **error);

/* 8 hex digits over the checks' sources and the waivers; and for an image that @uses_gpu, the fleet
 * and whether a GPU is done without. */
char *img_suite_hash(const ImgWorkspace *workspace, const ImgSpec *spec, gboolean uses_gpu,
                     gboolean gpu_off, GError **error);
