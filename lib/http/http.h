/* http/http.h: HTTP through libcurl, as blocking calls that a task can cancel.
 * Redirects are not followed, since only the caller knows where its credentials may go. */
#pragma once

#include "core/json.h"
#include "core/stream.h"
#include "task/task.h"

typedef struct ImgHttp ImgHttp; /* Keeps connections for reuse. Threads may share it. */
typedef struct ImgResponse ImgResponse;

typedef struct {
    const char *unix_socket;
    const char *authorities; /* PEM text, trusted beside the system's. */
    const char *cert_file, *key_file;
    const char *certificate, *key; /* PEM text, in place of those files. */
} ImgHttpOptions;

typedef struct {
    const char *method; /* NULL is GET. */
    const char *url;
    const char *headers[5]; /* "Name: value"; any may be NULL. */
    GBytes *body;           /* Or a stream, whose length is -1 if unknown. */
    ImgStream stream;
    gint64 length;
    int stall_limit; /* Seconds without a byte either way; 0 waits for ever. */
    /* May be NULL. Asked after each such silence, which starts anew if it returns TRUE. */
    gboolean (*is_alive)(ImgTask *task, void *data);
    void *is_alive_data;
} ImgRequest;

ImgHttp *img_http_new(const ImgHttpOptions *options);
void img_http_free(ImgHttp *http);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgHttp, img_http_free)

/* Returns once the headers are in, whatever the status. The response borrows @http, @task and
 * the request's stream. A broken connection is IMG_ERROR_TRANSIENT. */
ImgResponse *img_http_start(ImgHttp *http, ImgTask *task, const ImgRequest *request,
                            GError **error);

int img_response_status(const ImgResponse *response);
const char *img_response_url(const ImgResponse *response);

/* Borrowed, or NULL. @name is in lower case. Repeated headers are joined by commas. */
const char *img_response_header(const ImgResponse *response, const char *name);

/* Returns as soon as there is anything: see ImgStream. */
gssize img_response_read(ImgResponse *response, void *buffer, gsize size, GError **error);

/* The rest of the body. Fails if that is more than @limit bytes. */
GBytes *img_response_body(ImgResponse *response, gsize limit, GError **error);
json_t *img_response_json(ImgResponse *response, gsize limit, GError **error);

/* Hangs up if much of the body is unread. */
void img_response_free(ImgResponse *response);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgResponse, img_response_free)
