/* service/snapshot.h: a copy of a workspace, so that a job is not changed by later edits. */
#pragma once

#include "spec/workspace.h"

/* All that builds read in @workspace, ready to be written elsewhere. The caller owns it. */
ImgFileSet *img_snapshot_take(const ImgWorkspace *workspace, GError **error);
