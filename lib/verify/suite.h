/* verify/suite.h: the checks that one image must pass. */
#pragma once

#include "spec/spec.h"

/* Where, under a container's root, the sources are put. */
#define IMG_CHECKS_FOLDER "imgctl-checks"

#define IMG_FLEET_CHECK "fleet" /* It runs in no container: see verify/fleet.h. */

/* It borrows from the workspace and the spec, all but its script and @made_want. */
typedef struct {
    const char *id;
    gint64 seconds;
    char *script; /* Its path under the folder above; NULL if the probe does the check itself. */
    const char *kind; /* Tells the probe how to run that. */
    gboolean gpu;
    const char *after; /* It is skipped if this check failed. May be NULL, as may the rest. */
    const char *want;  /* A component's version. */
    const ImgOwnCheck *own;
    const ImgSpec *packages_of; /* The image whose packages it looks for. */
    char *made_want;            /* Where @want points, if that is made here. */
} ImgCheck;

/* Of ImgCheck, in the order of the report. The caller owns it. */
GPtrArray *img_suite_list(const ImgWorkspace *workspace, const ImgSpec *spec, GError **error);

/* Borrowed, or NULL. */
const ImgCheck *img_suite_find(const GPtrArray *checks, const char *id);

/* All that one check needs in its container, with the program @probe. */
ImgFileSet *img_suite_files(const ImgWorkspace *workspace, const ImgCheck *check, GBytes *probe,
                            GError **error);

/* Those files in two parts: what every check gets, and what is added for @check. */
ImgFileSet *img_suite_common_files(const ImgWorkspace *workspace);
gboolean img_suite_add_own_files(ImgFileSet *files, const ImgWorkspace *workspace,
                                 const ImgCheck *check, GError **error);
