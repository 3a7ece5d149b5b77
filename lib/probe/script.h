/* probe/script.h: a check that is a shell script, run by images/checks/run.sh. */
#pragma once

#include "probe/paths.h"

typedef enum {
    IMG_SCRIPT_OURS,      /* It must say that it passed. */
    IMG_SCRIPT_COMPONENT, /* It passes by ending with status 0. */
    IMG_SCRIPT_USERS,     /* It passes by status 0, and what it prints is its own business. */
} ImgScriptKind;

/* Runs it in a new folder. Its output goes to standard error, and its results are said at its
 * end. */
void img_script_run(const char *path, ImgScriptKind kind, int seconds);
