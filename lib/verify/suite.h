/* verify/suite.h: the checks that one image must pass. */
#pragma once

#include "spec/spec.h"

/* Where, under a container's root, the sources are put. */
#define IMG_CHECKS_FOLDER "imgctl-checks"

#define IMG_FLEET_CHECK "fleet"             /* See verify/fleet.h. */
#define IMG_REGRESSIONS_CHECK "regressions" /* See verify/compare.h. */

/* Whether @id is one of those two checks, which run in no container and are in no list. */
gboolean img_suite_is_derived(const char *id);

/* It borrows from the workspace and the spec, all but its script and @made_want. */
typedef struct {
    const char *id;
    gint64 seconds;
    char *script; /* Its path under IMG_CHECKS_FOLDER; NULL if the probe does the check itself. */
    const char *kind; /* Tells the probe how to run its script. */
    gboolean gpu;
    const char *after;          /* It is skipped if this check failed. May be NULL. */
    const char *want;           /* A component's version, or NULL. */
    const ImgOwnCheck *own;     /* The user's check, or NULL. */
    const ImgSpec *packages_of; /* The image whose packages it looks for, or NULL. */
    char *made_want;            /* Where @want points, if that is made here. */
} ImgCheck;

/* Of ImgCheck, in the order of the report. */
GPtrArray *img_suite_list(const ImgWorkspace *workspace, const ImgSpec *spec, GError **error);

/* Borrowed, or NULL. */
const ImgCheck *img_suite_find(const GPtrArray *checks, const char *id);

/* All that one check needs in its container, with the program @probe. */
ImgFileSet *img_suite_files(const ImgWorkspace *workspace, const ImgCheck *check, GBytes *probe,
                            GError **error);

/* The files that every check gets. */
ImgFileSet *img_suite_common_files(const ImgWorkspace *workspace);

/* Adds the files that only @check gets. */
gboolean img_suite_add_own_files(ImgFileSet *files, const ImgWorkspace *workspace,
                                 const ImgCheck *check, GError **error);
