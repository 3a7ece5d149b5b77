/* verify/here.h: the GPU of the machine that this program runs on. No engine is needed. */
#pragma once

#include "config/workspace.h"
#include "task/task.h"

/* The first GPU and its driver, as a machine that is named after that GPU. Fails with
 * IMG_ERROR_UNAVAILABLE if CUDA finds none. */
ImgMachine *img_here_describe(ImgTask *task, const ImgWorkspace *workspace, GError **error);
