/* engine/endpoint.h: where the engine is, as the docker command would decide. */
#pragma once

#include "core/json.h"

/* {host, cert_path}: from DOCKER_HOST, the current Docker context, or the usual sockets.
 * cert_path is there only if the engine is to be reached over TLS. The caller owns it. */
json_t *img_endpoint_find(GError **error);
