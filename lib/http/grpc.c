#include "http/grpc.h"

#include <nghttp2/nghttp2.h>

/* A message comes after a byte that says whether it is compressed, and four of its length. */
enum { PREFIX_SIZE = 5, QUESTION_LIMIT = 1 << 20 };

#define HEADER(name, value)                                                                        \
    ((nghttp2_nv){(uint8_t *)(name), (uint8_t *)(value), strlen(name), strlen(value),              \
                  NGHTTP2_NV_FLAG_NONE})

struct ImgGrpc {
    nghttp2_session *session;
    ImgGrpcHandler handler;
    void *data;
    GHashTable *calls; /* By stream. */
};

typedef struct {
    char *method;
    GByteArray *question, *answer;
    gsize sent;
    ImgGrpcStatus status;
} Call;

static void call_free(gpointer data)
{
    Call *call = data;
    g_free(call->method);
    g_byte_array_unref(call->question);
    g_byte_array_unref(call->answer);
    g_free(call);
}

static Call *find_call(const ImgGrpc *server, int32_t stream)
{
    return g_hash_table_lookup(server->calls, GINT_TO_POINTER(stream));
}

static int on_header(G_GNUC_UNUSED nghttp2_session *session, const nghttp2_frame *frame,
                     const uint8_t *name, G_GNUC_UNUSED size_t name_size, const uint8_t *value,
                     size_t value_size, G_GNUC_UNUSED uint8_t flags, void *data)
{
    const ImgGrpc *server = data;
    if (strcmp((const char *)name, ":path") != 0)
        return 0;
    Call *call = img_new(Call, g_strndup((const char *)value, value_size), g_byte_array_new(),
                         g_byte_array_new(), 0, IMG_GRPC_OK);
    g_hash_table_replace(server->calls, GINT_TO_POINTER(frame->hd.stream_id), call);
    return 0;
}

static int on_data(G_GNUC_UNUSED nghttp2_session *session, G_GNUC_UNUSED uint8_t flags,
                   int32_t stream, const uint8_t *bytes, size_t size, void *server)
{
    const Call *call = find_call(server, stream);
    if (!call || call->question->len + size > QUESTION_LIMIT)
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    g_byte_array_append(call->question, bytes, size);
    return 0;
}

static ssize_t read_answer(nghttp2_session *session, int32_t stream, uint8_t *buffer, size_t size,
                           uint32_t *flags, nghttp2_data_source *source, G_GNUC_UNUSED void *server)
{
    Call *call = source->ptr;
    size = MIN(size, call->answer->len - call->sent);
    if (size > 0)
        memcpy(buffer, call->answer->data + call->sent, size);
    call->sent += size;
    if (call->sent == call->answer->len) {
        *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
        g_autofree char *status = g_strdup_printf("%d", call->status);
        nghttp2_submit_trailer(session, stream, &HEADER("grpc-status", status), 1);
    }
    return (ssize_t)size;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *data)
{
    const ImgGrpc *server = data;
    Call *call = find_call(server, frame->hd.stream_id);
    if (!call || !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        return 0;

    g_byte_array_remove_range(call->question, 0, MIN(call->question->len, PREFIX_SIZE));
    g_autoptr(GBytes) question = g_bytes_new(call->question->data, call->question->len);
    call->status = server->handler(call->method, question, call->answer, server->data);
    if (call->status == IMG_GRPC_OK) {
        guint32 length = GUINT32_TO_BE(call->answer->len);
        g_byte_array_prepend(call->answer, (const guint8 *)&length, sizeof length);
        g_byte_array_prepend(call->answer, (const guint8[]){0}, 1);
    }
    nghttp2_nv headers[] = {HEADER(":status", "200"), HEADER("content-type", "application/grpc")};
    nghttp2_data_provider provider = {{.ptr = call}, read_answer};
    return nghttp2_submit_response(session, frame->hd.stream_id, headers, G_N_ELEMENTS(headers),
                                   &provider);
}

static int on_close(G_GNUC_UNUSED nghttp2_session *session, int32_t stream,
                    G_GNUC_UNUSED uint32_t code, void *server)
{
    g_hash_table_remove(((ImgGrpc *)server)->calls, GINT_TO_POINTER(stream));
    return 0;
}

ImgGrpc *img_grpc_new(ImgGrpcHandler handler, void *data)
{
    ImgGrpc *server =
        img_new(ImgGrpc, NULL, handler, data, g_hash_table_new_full(NULL, NULL, NULL, call_free));
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    /* BuildKit names no authority, which HTTP's rules ask for. */
    nghttp2_option *options = NULL;
    nghttp2_option_new(&options);
    nghttp2_option_set_no_http_messaging(options, 1);
    nghttp2_session_server_new2(&server->session, callbacks, server, options);
    nghttp2_option_del(options);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(server->session, NGHTTP2_FLAG_NONE, NULL, 0);
    return server;
}

void img_grpc_free(ImgGrpc *server)
{
    if (!server)
        return;
    nghttp2_session_del(server->session);
    g_hash_table_unref(server->calls);
    g_free(server);
}

GBytes *img_grpc_feed(ImgGrpc *server, const void *bytes, gsize size, GError **error)
{
    g_autoptr(GByteArray) reply = g_byte_array_new();
    ssize_t count = nghttp2_session_mem_recv(server->session, bytes, size);
    const uint8_t *piece = NULL;
    while (count >= 0 && (count = nghttp2_session_mem_send(server->session, &piece)) > 0)
        g_byte_array_append(reply, piece, count);
    if (count < 0)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "%s", nghttp2_strerror((int)count));
    return g_byte_array_free_to_bytes(g_steal_pointer(&reply));
}
