/* http/grpc.h: a server of gRPC calls with one message each way, on nghttp2. It does no I/O. */
#pragma once

#include "core/error.h"

typedef enum { IMG_GRPC_OK = 0, IMG_GRPC_NOT_FOUND = 5, IMG_GRPC_UNIMPLEMENTED = 12 } ImgGrpcStatus;

/* Appends to @answer, if its status is IMG_GRPC_OK. @method is "/service/name". */
typedef ImgGrpcStatus (*ImgGrpcHandler)(const char *method, GBytes *question, GByteArray *answer,
                                        void *data);

typedef struct ImgGrpc ImgGrpc;

ImgGrpc *img_grpc_new(ImgGrpcHandler handler, void *data);
void img_grpc_free(ImgGrpc *server);

/* Takes what the client has sent, and returns what to send it, which the caller owns. */
GBytes *img_grpc_feed(ImgGrpc *server, const void *bytes, gsize size, GError **error);
