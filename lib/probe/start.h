/* probe/start.h: starting the image's programs for real, as plainly as a user would.
 *
 * Each runs until it ends, only waits or has had half a minute. One that complains of its options,
 * or that wants a GPU or a network, has started. */
#pragma once

#include "probe/program.h"

/* What keeps the program at @path from loading, or from starting with --help. One that
 * images/checks/programs.tsv lists must do the work that is given there. */
ImgObstacle img_start_program(const ImgImage *image, const char *path);

/* Whether images/checks/programs.tsv lists the program at @path. */
gboolean img_start_is_listed(const char *path);

/* What keeps the image's ENTRYPOINT and CMD from starting. Records them as a use: see say.h. They
 * may change the container, so nothing should be examined afterwards. */
ImgObstacle img_start_image(const ImgImage *image);
