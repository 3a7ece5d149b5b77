#include "service/server.h"

#include "core/text.h"
#include "core/units.h"
#include "service/queue.h"
#include "service/socket.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    REQUEST_LIMIT = 1 << 20,
    CONNECTION_LIMIT = 500,
    IDLE_LIMIT_S = 30,
    BLOCK_SIZE = 32 << 10,
    FOLLOW_POLL_MS = 100
};

struct ImgServer {
    ImgService *service;
    ImgResponder responder;
    struct MHD_Daemon *daemon;
    char *socket_path;
    gboolean public, loopback;
    atomic_bool stopping;
};

typedef struct {
    ImgServer *server;
    char *path;
    int fd, client_fd;
    gint64 offset, job;
} Tail;

static gboolean is_running(ImgService *service, gint64 job)
{
    IMG_LOCKED(&service->mutex);
    return g_hash_table_contains(service->running, GSIZE_TO_POINTER(job));
}

/* Reads from the file as it grows, so a slow reader costs no memory and the job never waits. */
static ssize_t read_tail(void *data, uint64_t position, char *buffer, size_t size)
{
    Tail *tail = data;
    ImgService *service = tail->server->service;
    for (gboolean active = TRUE;;) {
        if (tail->fd < 0)
            tail->fd = open(tail->path, O_RDONLY | O_CLOEXEC);
        ssize_t count =
            tail->fd < 0 ? 0 : pread(tail->fd, buffer, size, tail->offset + (off_t)position);
        if (count > 0)
            return count;
        if (!active || !tail->job)
            return MHD_CONTENT_READER_END_OF_STREAM;
        active = is_running(service, tail->job) || img_queue_is_active(service, tail->job);
        struct pollfd client = {.fd = tail->client_fd};
        if (tail->server->stopping || (active && poll(&client, 1, FOLLOW_POLL_MS) != 0))
            return MHD_CONTENT_READER_END_WITH_ERROR;
    }
}

static void tail_free(void *data)
{
    Tail *tail = data;
    if (tail->fd >= 0)
        close(tail->fd);
    g_free(tail->path);
    g_free(tail);
}

static enum MHD_Result send_answer(ImgServer *server, struct MHD_Connection *connection,
                                   ImgApiAnswer made)
{
    g_auto(ImgApiAnswer) answer = made;
    struct MHD_Response *response = NULL;
    if (answer.file) {
        Tail *tail = img_new(
            Tail, server, g_steal_pointer(&answer.file), -1,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
            answer.offset, answer.follow_job);
        response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_SIZE, read_tail, tail,
                                                     tail_free);
        if (tail->job)
            MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
                                      0U); /* A build may be silent for long. */
    } else {
        char *text = answer.json ? img_json_pretty(answer.json) : g_steal_pointer(&answer.text);
        response = MHD_create_response_from_buffer_with_free_callback(strlen(text), text, g_free);
    }
    MHD_add_response_header(response, "Content-Type", answer.type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy",
                            "default-src 'none'; style-src 'unsafe-inline'");
    enum MHD_Result queued = MHD_queue_response(connection, answer.status, response);
    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result add_argument(void *query, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                    const char *name, const char *value)
{
    img_map_set(query, name, value ? value : "");
    return MHD_YES;
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, G_GNUC_UNUSED const char *version,
                                  const char *upload, size_t *upload_size, void **state)
{
    ImgServer *server = data;
    GByteArray *body = *state;
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
    gboolean too_long = (length && g_ascii_strtoull(length, NULL, 10) > REQUEST_LIMIT) ||
                        (body && body->len > REQUEST_LIMIT);
    if (!body && !too_long) {
        *state = g_byte_array_new();
        return MHD_YES;
    }
    if (body && *upload_size > 0) {
        if (!too_long)
            g_byte_array_append(body, (const guint8 *)upload, *upload_size);
        *upload_size = 0;
        return MHD_YES;
    }
    if (too_long)
        return send_answer(server, connection,
                           img_api_refuse(413, "the request is past the limit of 1 MiB"));
    /* Or a web page could read the logs through a name of its own that it points at 127.0.0.1. */
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    if (server->loopback && host && !img_text_matches("(localhost|127\\.[0-9.]+)(:[0-9]+)?", host))
        return send_answer(server, connection,
                           img_api_refuse(403, "on loopback, the page answers only to localhost"));
    g_autoptr(ImgMap) query = img_map_new();
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_argument, query);
    g_autoptr(GBytes) bytes = g_bytes_new_static(body->data, body->len);
    ImgApiRequest request = {
        method, path,           query,
        bytes,  server->public, MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Accept")};
    return send_answer(server, connection,
                       server->responder.respond(server->responder.data, &request));
}

static void on_finished(G_GNUC_UNUSED void *data, G_GNUC_UNUSED struct MHD_Connection *connection,
                        void **state, G_GNUC_UNUSED enum MHD_RequestTerminationCode code)
{
    g_clear_pointer((GByteArray **)state, g_byte_array_unref);
}

static ImgServer *serve(ImgService *service, ImgResponder responder, int fd,
                        const char *socket_path, gboolean loopback, GError **error)
{
    g_autoptr(ImgServer) server =
        img_new(ImgServer, service, responder, .socket_path = g_strdup(socket_path),
                .public = !socket_path, .loopback = loopback);
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
        on_request, server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)CONNECTION_LIMIT, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_LIMIT_S,
        MHD_OPTION_NOTIFY_COMPLETED, on_finished, NULL, MHD_OPTION_END);
    if (!server->daemon)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "cannot start the HTTP server");
    return g_steal_pointer(&server);
}

ImgServer *img_server_on_socket(ImgService *service, ImgResponder responder, const char *path,
                                const char *group, GError **error)
{
    int fd = img_socket_listen(path, group, error);
    if (fd < 0)
        return NULL;
    return serve(service, responder, fd, path, FALSE, error);
}

ImgServer *img_server_on_port(ImgService *service, ImgResponder responder, const char *address,
                              GError **error)
{
    g_auto(GStrv) parts = img_text_capture("(?:([0-9.]+):)?([0-9]{1,5})", address);
    struct sockaddr_in place = {.sin_family = AF_INET,
                                .sin_port = htons(parts ? img_units_number(parts[1], 0) : 0)};
    if (!parts || img_units_number(parts[1], 0) > G_MAXUINT16 ||
        inet_pton(AF_INET, img_text_or(parts[0], "127.0.0.1"), &place.sin_addr) != 1)
        return img_fail_null(error, IMG_ERROR_INVALID, "'%s' is not PORT or ADDRESS:PORT", address);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, (struct sockaddr *)&place, sizeof place) == 0 && listen(fd, SOMAXCONN) == 0)
        return serve(service, responder, fd, NULL,
                     ntohl(place.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET, error);
    g_set_error(error, IMG_ERROR, IMG_ERROR_UNAVAILABLE, "cannot serve the page at %s: %s", address,
                g_strerror(errno));
    close(fd);
    return NULL;
}

void img_server_stop(ImgServer *server)
{
    if (!server)
        return;
    server->stopping = TRUE;
    if (server->socket_path)
        unlink(server->socket_path);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    g_free(server->socket_path);
    g_free(server);
}
