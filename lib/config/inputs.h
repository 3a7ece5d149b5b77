/* config/inputs.h: listing the files of a workspace that builds read. */
#pragma once

#include "config/userfiles.h"

/* A file or folder that the catalog names. It need not exist. */
typedef struct {
    char *path;
    char *dockerfile; /* If it is a build context: whose. */
} ImgInput;

/* Of ImgInput, each once. */
GPtrArray *img_workspace_inputs(const ImgWorkspace *workspace);

/* Of ImgInput: what the entry of the image @name names. */
GPtrArray *img_workspace_inputs_of(const ImgWorkspace *workspace, const char *name);

/* The paths of the catalog and the recipes, and of the inputs unless @workspace is NULL. */
ImgList *img_workspace_all_paths(const ImgWorkspace *workspace);
