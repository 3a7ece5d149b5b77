#include "http/http.h"

#include "core/release.h"
#include "core/text.h"
#include "files/authorities.h"
#include "http/connection.h"
#include "http/url.h"
#include "task/mutex.h"

#include <curl/curl.h>

enum { BUFFER_SIZE = 128 << 10, CONNECT_LIMIT_S = 20, POLL_MS = 100 };

/* A multi handle, with the connection that it keeps. One request has it at a time, and drives it
 * from its own thread. */
typedef struct {
    CURLM *multi;
    CURL *easy;
    char *origin;
} Lane;

struct ImgHttp {
    char *unix_socket, *own_authorities, *cert_file, *key_file, *certificate, *key;
    ImgAuthorities *authorities; /* NULL until a connection may need them. */
    ImgMutex mutex;
    GPtrArray *idle;
};

struct ImgResponse {
    ImgHttp *http;
    ImgTask *task;
    Lane *lane;
    char *url;
    struct curl_slist *sent_headers;
    GBytes *body;
    ImgStream upload;
    GError *upload_error;
    int stall_limit;
    gboolean (*is_alive)(ImgTask *task, void *data);
    void *is_alive_data;
    gint64 last_activity;

    long status;
    GHashTable *headers;
    const char *last_header; /* One of its keys. */
    GByteArray *received;
    gsize consumed;
    gboolean headers_in, paused, finished;
    CURLcode result;
    char detail[CURL_ERROR_SIZE];
};

static void lane_free(gpointer data)
{
    Lane *lane = data;
    curl_easy_cleanup(lane->easy);
    curl_multi_cleanup(lane->multi);
    g_free(lane->origin);
    g_free(lane);
}

static Lane *take_lane(ImgHttp *http, const char *url)
{
    g_autofree char *origin = img_url_origin(url);
    IMG_LOCKED(&http->mutex);
    for (guint i = http->idle->len; i-- > 0;) {
        if (img_text_is(((Lane *)http->idle->pdata[i])->origin, origin))
            return g_ptr_array_steal_index(http->idle, i);
    }
    return img_new(Lane, curl_multi_init(), curl_easy_init(), g_steal_pointer(&origin));
}

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

ImgHttp *img_http_new(const ImgHttpOptions *options)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    ImgHttp *http = g_new0(ImgHttp, 1);
    http->unix_socket = g_strdup(options->unix_socket);
    http->own_authorities = g_strdup(options->authorities);
    http->cert_file = g_strdup(options->cert_file);
    http->key_file = g_strdup(options->key_file);
    http->certificate = g_strdup(options->certificate);
    http->key = g_strdup(options->key);
    http->idle = g_ptr_array_new_with_free_func(lane_free);
    return http;
}

void img_http_free(ImgHttp *http)
{
    if (!http)
        return;
    g_ptr_array_unref(http->idle);
    g_free(http->unix_socket);
    g_free(http->own_authorities);
    img_authorities_close(http->authorities);
    g_free(http->cert_file);
    g_free(http->key_file);
    g_free(http->certificate);
    g_free(http->key);
    g_free(http);
}

/* Takes @name. A line that starts with a space goes on with the header before it. */
static void add_header(ImgResponse *response, char *name, const char *separator, char *value)
{
    const char *earlier = g_hash_table_lookup(response->headers, name);
    char *all =
        g_strconcat(earlier ? earlier : "", earlier ? separator : "", g_strstrip(value), NULL);
    response->last_header = name;
    g_hash_table_replace(response->headers, name, all);
}

static size_t on_header(char *bytes, G_GNUC_UNUSED size_t one, size_t size, void *data)
{
    ImgResponse *response = data;
    curl_easy_getinfo(response->lane->easy, CURLINFO_RESPONSE_CODE, &response->status);
    if (response->headers_in || response->status < 200)
        return size;
    g_autofree char *line = g_strndup(bytes, size);
    gsize name_length = strcspn(line, ": ");
    if (*line == '\r' || *line == '\n')
        response->headers_in = TRUE;
    else if (g_ascii_isspace(*line) && response->last_header)
        add_header(response, g_strdup(response->last_header), " ", line);
    else if (line[name_length] == ':')
        add_header(response, g_ascii_strdown(line, (gssize)name_length), ", ",
                   line + name_length + 1);
    return size;
}

static size_t on_data(char *bytes, G_GNUC_UNUSED size_t one, size_t size, void *data)
{
    ImgResponse *response = data;
    response->last_activity = g_get_monotonic_time();
    if (response->received->len >= BUFFER_SIZE) {
        response->paused = TRUE;
        return CURL_WRITEFUNC_PAUSE;
    }
    g_byte_array_append(response->received, (guint8 *)bytes, size);
    return size;
}

static size_t on_upload(char *buffer, G_GNUC_UNUSED size_t one, size_t size, void *data)
{
    ImgResponse *response = data;
    gssize count =
        response->upload.read(response->upload.source, buffer, size, &response->upload_error);
    response->last_activity = g_get_monotonic_time();
    return count < 0 ? CURL_READFUNC_ABORT : (size_t)count;
}

static void set_pem(CURL *easy, CURLoption option, char *text)
{
    struct curl_blob blob = {text, text ? strlen(text) : 0, CURL_BLOB_COPY};
    if (text)
        curl_easy_setopt(easy, option, &blob);
}

static void set_authorities(CURL *easy, ImgHttp *http)
{
    IMG_LOCKED(&http->mutex);
    if (!http->authorities)
        http->authorities = img_authorities_open(http->own_authorities);
    curl_easy_setopt(easy, CURLOPT_CAINFO, http->authorities->path);
    curl_easy_setopt(easy, CURLOPT_CAPATH, img_authorities_folder());
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, http->authorities->path);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, img_authorities_folder());
}

void img_http_set_connection(CURL *easy, ImgHttp *http, const char *url)
{
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    g_autofree char *agent = g_strconcat("imgctl/", IMG_RELEASE_VERSION, NULL);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, agent);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_LIMIT_S);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)BUFFER_SIZE);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)BUFFER_SIZE);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_UNIX_SOCKET_PATH, http->unix_socket);
    curl_easy_setopt(easy, CURLOPT_SSLCERT, http->cert_file);
    curl_easy_setopt(easy, CURLOPT_SSLKEY, http->key_file);
    set_pem(easy, CURLOPT_SSLCERT_BLOB, http->certificate);
    set_pem(easy, CURLOPT_SSLKEY_BLOB, http->key);
    gboolean is_local = http->unix_socket || img_url_is_loopback(url);
    if (is_local)
        curl_easy_setopt(easy, CURLOPT_NOPROXY, "*");
    if (!is_local || g_ascii_strncasecmp(url, "http:", strlen("http:")) != 0)
        set_authorities(easy, http);
}

static void set_message(CURL *easy, ImgResponse *response, const ImgRequest *request)
{
    const char *method = img_text_or(request->method, "GET");
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(easy, CURLOPT_NOBODY, (long)img_text_is(method, "HEAD"));
    if (request->stream.read) {
        curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->length);
        curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_upload);
        curl_easy_setopt(easy, CURLOPT_READDATA, response);
    } else if (method[0] == 'P') { /* POST, PUT and PATCH state a length even when it is 0. */
        gsize size = request->body ? g_bytes_get_size(request->body) : 0;
        response->body = size ? g_bytes_ref(request->body) : NULL;
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS,
                         size ? g_bytes_get_data(request->body, NULL) : "");
    }
    /* These two switch off headers that curl would add; ours come after them. */
    response->sent_headers = curl_slist_append(curl_slist_append(NULL, "Expect:"), "Content-Type:");
    for (gsize i = 0; i < G_N_ELEMENTS(request->headers); i++) {
        if (request->headers[i])
            curl_slist_append(response->sent_headers, request->headers[i]);
    }
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, response->sent_headers);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, response);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, response);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, response->detail);
}

static gboolean transfer_failed(ImgResponse *response, GError **error)
{
    if (response->upload_error) {
        g_propagate_error(error, g_error_copy(response->upload_error));
        return FALSE;
    }
    ImgErrorCode code = IMG_ERROR_TRANSIENT;
    switch (response->result) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
        code = IMG_ERROR_UNAVAILABLE;
        break;
    default:
        break;
    }
    const char *why =
        response->result ? curl_easy_strerror(response->result) : "the answer was cut short";
    if (response->http->unix_socket) {
        long cause = 0;
        curl_easy_getinfo(response->lane->easy, CURLINFO_OS_ERRNO, &cause);
        return img_fail(error, code, "%s: %s", response->http->unix_socket,
                        cause ? g_strerror((int)cause) : why);
    }
    return img_fail(error, code, "%s: %s", response->lane->origin,
                    img_text_or(response->detail, why));
}

static void perform(ImgResponse *response)
{
    int count = 0;
    curl_multi_perform(response->lane->multi, &count);
    const CURLMsg *message = curl_multi_info_read(response->lane->multi, &count);
    if (message) {
        response->finished = TRUE;
        response->result = message->data.result;
    }
}

static gboolean has_headers(const ImgResponse *response)
{
    return response->headers_in;
}

static gboolean has_data(const ImgResponse *response)
{
    return response->received->len > 0;
}

static gboolean has_stalled(ImgResponse *response)
{
    gint64 quiet = (g_get_monotonic_time() - response->last_activity) / G_USEC_PER_SEC;
    if (!response->stall_limit || quiet < response->stall_limit)
        return FALSE;
    if (!response->is_alive || !response->is_alive(response->task, response->is_alive_data))
        return img_task_check(response->task, NULL);
    response->last_activity = g_get_monotonic_time();
    return FALSE;
}

/* Drives the transfer until it is @ready or finished. */
static gboolean pump(ImgResponse *response, gboolean (*ready)(const ImgResponse *), GError **error)
{
    response->last_activity = g_get_monotonic_time();
    if (response->paused) {
        response->paused = FALSE;
        curl_easy_pause(response->lane->easy, CURLPAUSE_CONT);
    }
    for (gboolean first = TRUE; img_task_check(response->task, error); first = FALSE) {
        if (ready(response) || response->finished)
            return TRUE;
        if (has_stalled(response))
            return img_fail(error, IMG_ERROR_TRANSIENT, "%s: stalled for %d s",
                            img_text_or(response->http->unix_socket, response->lane->origin),
                            response->stall_limit);
        if (!first)
            curl_multi_poll(response->lane->multi, NULL, 0, POLL_MS, NULL);
        perform(response);
    }
    return FALSE;
}

ImgResponse *img_http_start(ImgHttp *http, ImgTask *task, const ImgRequest *request, GError **error)
{
    for (gsize i = 0; i < G_N_ELEMENTS(request->headers); i++) {
        if (request->headers[i] && strpbrk(request->headers[i], "\r\n"))
            return img_fail_null(error, IMG_ERROR_INVALID,
                                 "the value for the header %.*s holds a line break",
                                 (int)strcspn(request->headers[i], ":"), request->headers[i]);
    }
    g_autoptr(ImgResponse) response = g_new0(ImgResponse, 1);
    response->http = http;
    response->task = task;
    response->url = g_strdup(request->url);
    response->upload = request->stream;
    response->stall_limit = request->stall_limit;
    response->is_alive = request->is_alive;
    response->is_alive_data = request->is_alive_data;
    response->headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    response->received = g_byte_array_new();
    response->lane = take_lane(http, request->url);
    img_http_set_connection(response->lane->easy, http, request->url);
    set_message(response->lane->easy, response, request);
    curl_multi_add_handle(response->lane->multi, response->lane->easy);

    if (!pump(response, has_headers, error))
        return NULL;
    if (!response->headers_in) {
        transfer_failed(response, error);
        return NULL;
    }
    return g_steal_pointer(&response);
}

int img_response_status(const ImgResponse *response)
{
    return (int)response->status;
}

const char *img_response_url(const ImgResponse *response)
{
    return response->url;
}

const char *img_response_header(const ImgResponse *response, const char *name)
{
    return g_hash_table_lookup(response->headers, name);
}

gssize img_response_read(ImgResponse *response, void *buffer, gsize size, GError **error)
{
    if (response->consumed == response->received->len) {
        response->consumed = 0;
        g_byte_array_set_size(response->received, 0);
        if (!pump(response, has_data, error))
            return -1;
        if (!has_data(response) && response->result == CURLE_OK)
            return 0;
        if (!has_data(response)) {
            transfer_failed(response, error);
            return -1;
        }
    }
    size = MIN(size, response->received->len - response->consumed);
    memcpy(buffer, response->received->data + response->consumed, size);
    response->consumed += size;
    return (gssize)size;
}

GBytes *img_response_body(ImgResponse *response, gsize limit, GError **error)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    guint8 buffer[8192];
    for (gssize count; (count = img_response_read(response, buffer, sizeof buffer, error)) != 0;) {
        if (count < 0)
            return NULL;
        if (body->len + (gsize)count > limit) {
            g_autofree char *size = g_format_size_full(limit, G_FORMAT_SIZE_IEC_UNITS);
            return img_fail_null(error, IMG_ERROR_FAILED, "%s: the answer is over the limit of %s",
                                 response->lane->origin, size);
        }
        g_byte_array_append(body, buffer, count);
    }
    return g_byte_array_free_to_bytes(g_steal_pointer(&body));
}

json_t *img_response_json(ImgResponse *response, gsize limit, GError **error)
{
    g_autoptr(GBytes) body = img_response_body(response, limit, error);
    g_autofree char *what = g_strconcat(
        "the answer from ", img_text_or(response->http->unix_socket, response->lane->origin), NULL);
    if (!body)
        return NULL;
    return img_json_parse(body, what, IMG_ERROR_UNAVAILABLE, error);
}

void img_response_free(ImgResponse *response)
{
    if (!response)
        return;
    if (!response->finished && !response->upload.read)
        perform(response); /* If the end has arrived, the connection can be kept. */
    curl_multi_remove_handle(response->lane->multi, response->lane->easy);
    curl_easy_reset(response->lane->easy);
    curl_slist_free_all(response->sent_headers);
    g_clear_pointer(&response->body, g_bytes_unref);
    g_clear_error(&response->upload_error);
    g_hash_table_unref(response->headers);
    g_byte_array_unref(response->received);
    g_free(response->url);
    {
        IMG_LOCKED(&response->http->mutex);
        g_ptr_array_add(response->http->idle, response->lane);
    }
    g_free(response);
}
