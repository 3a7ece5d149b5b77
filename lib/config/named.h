/* config/named.h: an image's name where a reference is expected. To Docker, a word without a slash
 * is one of Docker Hub's images, and a catalog's name must never be looked up there. */
#pragma once

#include "config/settings.h"
#include "oci/ref.h"

/* Whether @reference is an image's name, with or without a tag or digest. */
gboolean img_named_is(const char *reference);

/* Parses @reference. A name stands for its published image, by default `latest`, and fails if the
 * catalog publishes nowhere. */
ImgRef *img_named_parse(const ImgSettings *settings, const char *reference, GError **error);
