/* verify/gpustage.h: the checks that need a GPU, and whether the GPU at hand has a say about the
 * image. Private to this folder. */
#pragma once

#include "verify/runner.h"

/* The job that finds out which GPU is there. It runs before any check on that. */
extern const ImgCheck IMG_TESTER_JOB;

/* Ends every run that needs a GPU, unless it fails. */
gboolean img_gpu_stage_run(ImgRunner *runner, GError **error);

/* Whether the image holds GPU code, by its name or by what its checks have found. */
gboolean img_gpu_stage_has_code(const ImgRunner *runner);

/* The verdict of an image of which no check has failed. */
ImgVerdict img_gpu_stage_judge(ImgRunner *runner, GError **error);

/* NULL if no GPU has answered. */
ImgTestedGpu *img_gpu_stage_describe(const ImgRunner *runner);
