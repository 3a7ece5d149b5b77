#include "http/tunnel.h"

#include "core/text.h"
#include "http/connection.h"

#include <poll.h>
#include <unistd.h>

enum { POLL_MS = 20, HEAD_LIMIT = 16 << 10, BUFFER_SIZE = 16 << 10 };

struct ImgTunnel {
    CURL *easy;
    curl_socket_t socket;
};

static gboolean await(const ImgTunnel *tunnel, ImgTask *task, short events, GError **error)
{
    poll(&(struct pollfd){tunnel->socket, events, 0}, 1, POLL_MS);
    return img_task_check(task, error);
}

static gboolean check(CURLcode result, GError **error)
{
    if (result != CURLE_OK && result != CURLE_AGAIN)
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s", curl_easy_strerror(result));
    return TRUE;
}

gssize img_tunnel_read(ImgTunnel *tunnel, ImgTask *task, void *buffer, gsize size, GError **error)
{
    for (;;) {
        size_t count = 0;
        CURLcode result = curl_easy_recv(tunnel->easy, buffer, size, &count);
        if (result == CURLE_OK)
            return (gssize)count;
        if (!check(result, error) || !await(tunnel, task, POLLIN, error))
            return -1;
    }
}

gboolean img_tunnel_write(ImgTunnel *tunnel, ImgTask *task, const void *bytes, gsize size,
                          GError **error)
{
    for (size_t sent = 0, count = 0; sent < size; sent += count) {
        CURLcode result =
            curl_easy_send(tunnel->easy, (const char *)bytes + sent, size - sent, &count);
        if (!check(result, error))
            return FALSE;
        if (result == CURLE_AGAIN && !await(tunnel, task, POLLOUT, error))
            return FALSE;
    }
    return TRUE;
}

/* What has been read from the input, and not sent yet. */
typedef struct {
    int input; /* -1 after its end. */
    char bytes[BUFFER_SIZE];
    size_t start, end;
} Outgoing;

/* It never waits, since the other side may read nothing until we have. If that has stopped reading
 * for good, what it still says is all that matters. */
static void send_some(ImgTunnel *tunnel, Outgoing *outgoing, gboolean is_readable)
{
    if (is_readable) {
        gssize count = read(outgoing->input, outgoing->bytes, sizeof outgoing->bytes);
        outgoing->start = 0;
        outgoing->end = MAX(count, 0);
        if (count <= 0) {
            outgoing->input = -1;
            shutdown(tunnel->socket, SHUT_WR);
        }
    }
    if (outgoing->start == outgoing->end)
        return;
    size_t sent = 0;
    CURLcode result = curl_easy_send(tunnel->easy, outgoing->bytes + outgoing->start,
                                     outgoing->end - outgoing->start, &sent);
    outgoing->start += sent;
    if (!check(result, NULL))
        *outgoing = (Outgoing){.input = -1};
}

gboolean img_tunnel_relay(ImgTunnel *tunnel, ImgTask *task, int input,
                          void (*take)(const char *bytes, gsize size, void *data), void *data,
                          GError **error)
{
    Outgoing outgoing = {.input = input};
    while (img_task_check(task, error)) {
        char buffer[BUFFER_SIZE];
        size_t count = 0;
        CURLcode result = curl_easy_recv(tunnel->easy, buffer, sizeof buffer, &count);
        if (result != CURLE_AGAIN && count == 0)
            return TRUE;
        take(buffer, count, data);

        gboolean is_sending = outgoing.start < outgoing.end;
        struct pollfd waits[] = {{tunnel->socket, is_sending ? POLLIN | POLLOUT : POLLIN, 0},
                                 {is_sending ? -1 : outgoing.input, POLLIN, 0}};
        poll(waits, G_N_ELEMENTS(waits), count > 0 ? 0 : POLL_MS);
        send_some(tunnel, &outgoing, waits[1].revents != 0);
    }
    return FALSE;
}

/* A byte at a time, since what follows the head is the caller's. */
static gboolean read_head(ImgTunnel *tunnel, ImgTask *task, GError **error)
{
    g_autoptr(GString) head = g_string_new(NULL);
    while (!g_str_has_suffix(head->str, "\r\n\r\n") && head->len < HEAD_LIMIT) {
        char byte = 0;
        gssize count = img_tunnel_read(tunnel, task, &byte, 1, error);
        if (count < 0)
            return FALSE;
        if (count == 0)
            break;
        g_string_append_c(head, byte);
    }
    if (!img_text_matches("HTTP/1\\.. 101 .*", head->str))
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "it answered '%.*s'",
                        (int)MIN(strcspn(head->str, "\r"), 80), head->str);
    return TRUE;
}

ImgTunnel *img_tunnel_open(ImgHttp *http, ImgTask *task, const char *url, const ImgList *headers,
                           GError **error)
{
    g_autoptr(ImgTunnel) tunnel = g_new(ImgTunnel, 1);
    tunnel->easy = curl_easy_init();
    img_http_set_connection(tunnel->easy, http, url);
    curl_easy_setopt(tunnel->easy, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(tunnel->easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(tunnel->easy, CURLOPT_HTTPPROXYTUNNEL, 1L);
    if (!check(curl_easy_perform(tunnel->easy), error))
        return NULL;
    curl_easy_getinfo(tunnel->easy, CURLINFO_ACTIVESOCKET, &tunnel->socket);

    g_auto(GStrv) parts = img_text_capture("\\w+://([^/]*)(.*)", url);
    g_autofree char *lines = img_list_join(headers, "\r\n");
    g_autofree char *request = g_strdup_printf(
        "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Length: 0\r\nConnection: Upgrade\r\n%s\r\n\r\n",
        parts[1], parts[0], lines);
    if (!img_tunnel_write(tunnel, task, request, strlen(request), error) ||
        !read_head(tunnel, task, error))
        return NULL;
    return g_steal_pointer(&tunnel);
}

void img_tunnel_free(ImgTunnel *tunnel)
{
    if (!tunnel)
        return;
    curl_easy_cleanup(tunnel->easy);
    g_free(tunnel);
}
