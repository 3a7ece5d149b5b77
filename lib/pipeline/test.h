/* pipeline/test.h: verifying an image with a session's engines and settings. */
#pragma once

#include "pipeline/session.h"
#include "verify/outcome.h"

/* Runs the checks on @image, which is in the engine of that @role. Unless the test is @final, it
 * may do without a required GPU. Always returns an outcome, which the caller owns. */
ImgOutcome *img_test_image(ImgSession *session, ImgTask *task, ImgEngineRole role,
                           const ImgSpec *spec, const ImgLocalImage *image, gboolean final);

/* The same in the engine for @platform, which may be NULL, whatever the spec says. */
ImgOutcome *img_test_image_on(ImgSession *session, ImgTask *task, ImgEngineRole role,
                              const ImgPlatform *platform, const ImgSpec *spec,
                              const ImgLocalImage *image, gboolean final);

/* Fails if the policy requires a GPU, and the test engine has none for @spec. */
gboolean img_test_require_gpu(ImgSession *session, ImgTask *task, const ImgSpec *spec,
                              GError **error);
