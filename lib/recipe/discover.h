/* recipe/discover.h: the entry for a project's folder that has no catalog yet. */
#pragma once

#include "config/workspace.h"

/* Sets *@entry to an item of a catalog's `images`, as YAML, for the lock file or the Dockerfile in
 * @home; or to NULL if there is none. @system, unless NULL, is the one to name. Fails if the folder
 * has only a file that imgctl does not read. */
gboolean img_discover(const char *home, const char *system, char **entry, GError **error);
