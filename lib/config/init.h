/* config/init.h: a new workspace, perhaps from a list of names. */
#pragma once

#include "config/workspace.h"

/* Writes its catalog, and opens it. @folder, @names_file and @registry may be NULL. */
ImgWorkspace *img_init(const char *folder, const char *names_file, const char *registry,
                       GError **error);
