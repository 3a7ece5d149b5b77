/* config/init.h: a new workspace, perhaps from a list of names. */
#pragma once

#include "config/workspace.h"

/* Writes its catalog, and opens it. Each of the three texts may be NULL. */
ImgWorkspace *img_init(const char *folder, const char *names_file, const char *registry,
                       GError **error);
