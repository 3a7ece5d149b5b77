/* service/server.h: serving HTTP with libmicrohttpd. Each connection has a thread of its own, so
 * a client that stalls holds up nobody else. */
#pragma once

#include "service/api.h"

typedef struct ImgServer ImgServer;

/* What answers a server's requests. */
typedef struct {
    ImgApiAnswer (*respond)(void *data, const ImgApiRequest *request);
    void *data;
} ImgResponder;

/* Serves all routes, on a socket that only its owner may use, and @group if that is given. */
ImgServer *img_server_on_socket(ImgService *service, ImgResponder responder, const char *path,
                                const char *group, GError **error);

/* Serves the read-only routes, at "PORT" on loopback or at "ADDRESS:PORT". */
ImgServer *img_server_on_port(ImgService *service, ImgResponder responder, const char *address,
                              GError **error);

void img_server_stop(ImgServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgServer, img_server_stop)
