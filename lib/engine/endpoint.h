/* engine/endpoint.h: where the engine is, as the docker command would decide. */
#pragma once

#include "core/error.h"

typedef struct {
    char *host;      /* unix://PATH or tcp://HOST:PORT */
    char *cert_path; /* NULL unless the engine is to be reached over TLS. */
} ImgEndpoint;

/* From DOCKER_HOST, the current Docker context, or the usual sockets. */
ImgEndpoint *img_endpoint_find(GError **error);
void img_endpoint_free(ImgEndpoint *endpoint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgEndpoint, img_endpoint_free)
