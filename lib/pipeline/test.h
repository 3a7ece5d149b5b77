/* pipeline/test.h: verifying an image with a session's engines and settings. */
#pragma once

#include "pipeline/session.h"

/* Runs the checks on @image, as that engine describes it, into @result: see verify/verify.h.
 * A failed check is IMG_ERROR_FAILED. Unless the test is @final, it may do without a required GPU.
 */
gboolean img_test_image(ImgSession *session, ImgTask *task, ImgEngineRole role, const ImgSpec *spec,
                        const json_t *image, gboolean final, json_t *result, GError **error);

/* Fails if the policy requires a GPU, and the test engine has none for @spec. */
gboolean img_test_require_gpu(ImgSession *session, ImgTask *task, const ImgSpec *spec,
                              GError **error);
