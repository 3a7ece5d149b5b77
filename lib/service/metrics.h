/* service/metrics.h: the daemon's figures, in the text that Prometheus reads. */
#pragma once

#include "service/present.h"

/* If @present is NULL, what only it tells of the images is left out. Fails if the database cannot
 * be read. */
char *img_metrics_write(ImgService *service, const ImgPresent *present, GError **error);
