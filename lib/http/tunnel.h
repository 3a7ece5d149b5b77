/* http/tunnel.h: a connection of libcurl's over which the caller speaks a protocol of its own. One
 * thread uses it at a time. */
#pragma once

#include "http/http.h"

typedef struct ImgTunnel ImgTunnel;

/* Connects as @http would, and asks for the upgrade that @headers describe with a POST to @url. */
ImgTunnel *img_tunnel_open(ImgHttp *http, ImgTask *task, const char *url, const ImgList *headers,
                           GError **error);
void img_tunnel_free(ImgTunnel *tunnel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgTunnel, img_tunnel_free)

/* Returns as soon as there is anything, and 0 at the end. It waits until @task stops. */
gssize img_tunnel_read(ImgTunnel *tunnel, ImgTask *task, void *buffer, gsize size, GError **error);

/* Sends all of @bytes. It waits until @task stops. */
gboolean img_tunnel_write(ImgTunnel *tunnel, ImgTask *task, const void *bytes, gsize size,
                          GError **error);

/* Sends what the descriptor @input gives, and hands @take what arrives, until the connection ends.
 * In a pause @take is often called with nothing. */
gboolean img_tunnel_relay(ImgTunnel *tunnel, ImgTask *task, int input,
                          void (*take)(const char *bytes, gsize size, void *data), void *data,
                          GError **error);
