/* service/start.h: giving a daemon its catalog, at its start and at a reload. */
#pragma once

#include "service/service.h"

/* Opens the service as img_service_open() does, and makes it ready for jobs. Fails if the catalog
 * is broken and there has been no good one. */
ImgService *img_service_start(const char *home, const char *state, GError **error);

/* Reads the catalog again. If it is broken, the last good one stays in force. */
gboolean img_service_reload(ImgService *service, GError **error);
