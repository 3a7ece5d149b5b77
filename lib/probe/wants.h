/* probe/wants.h: telling from an error whether it comes of something that the checks withhold, and
 * that a user's container would have. Pure. */
#pragma once

#include <glib.h>

/* Whether @error asks for a GPU or its driver. */
gboolean img_wants_gpu(const char *error);

/* Whether @error asks for a network, a display, a login or settings. */
gboolean img_wants_outside(const char *error);
