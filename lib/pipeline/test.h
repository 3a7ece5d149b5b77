/* pipeline/test.h: verifying an image with a session's engines and settings. */
#pragma once

#include "pipeline/session.h"

/* Runs the checks on @image, as that engine describes it, into @result: see verify/verify.h.
 * A failed check is IMG_ERROR_FAILED. Unless the test is @final, it may do without a required GPU.
 */
gboolean img_test_image(ImgSession *session, ImgTask *task, ImgEngineRole role, const ImgSpec *spec,
                        const json_t *image, gboolean final, json_t *result, GError **error);

/* What `test` runs on: its argument, unless that is an image's name which the engine does not have.
 * Then it is the published image, by digest. The caller frees it. */
char *img_test_reference(ImgSession *session, ImgTask *task, GError **error);

/* Fails if the policy requires a GPU, and the test engine has none for @spec. */
gboolean img_test_require_gpu(ImgSession *session, ImgTask *task, const ImgSpec *spec,
                              GError **error);
