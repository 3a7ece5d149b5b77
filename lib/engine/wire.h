/* engine/wire.h: raw requests to an engine, for the other files of this folder. */
#pragma once

#include "engine/engine.h"
#include "http/http.h"
#include "http/tunnel.h"

/* @seconds, or $IMGCTL_PATIENCE_S, by which tests meet a frozen engine in a moment. */
gint64 img_engine_patience(gint64 seconds);

/* Lets @request stay silent for as long as the engine answers a ping, as a build's step may. The
 * caller's task must have a time limit. */
void img_engine_bear_silence(ImgEngine *engine, ImgRequest *request);

/* A request that sends @tar, whose length is not known. It borrows its arguments. */
ImgRequest img_engine_tar_request(const char *method, const char *url, ImgStream tar);

/* The request's url is a path such as "/images/json". Returns a response with a status of 2xx.
 * Unless it has a stall limit of its own, ten minutes of silence end it.
 * A 404 is IMG_ERROR_NOT_FOUND, and losing the engine IMG_ERROR_UNAVAILABLE. */
ImgResponse *img_engine_open(ImgEngine *engine, ImgTask *task, const ImgRequest *request,
                             GError **error);

/* Sends @body, which may be NULL, as img_engine_open() does, and returns the JSON answer. An empty
 * answer is {}. */
json_t *img_engine_call(ImgEngine *engine, ImgTask *task, const char *method, const json_t *body,
                        GError **error, const char *path_format, ...) G_GNUC_PRINTF(6, 7);

/* Asks at @path for another protocol than HTTP. */
ImgTunnel *img_engine_upgrade(ImgEngine *engine, ImgTask *task, const char *path,
                              const ImgList *headers, GError **error);

/* The rest of @response. Losing the engine is IMG_ERROR_UNAVAILABLE. */
ImgStream img_engine_stream(ImgResponse *response);

/* Hands the rest of @response to @feed, piece by piece. */
typedef void (*ImgFeedFunc)(const char *bytes, gsize size, void *data);
gboolean img_engine_drain(ImgResponse *response, ImgFeedFunc feed, void *data, GError **error);

/* Sends @request, and hands each message of the answer to @take. An error message fails the call
 * although the status was 200. */
typedef void (*ImgMessageFunc)(const json_t *message, void *data);
gboolean img_engine_follow(ImgEngine *engine, ImgTask *task, const ImgRequest *request,
                           ImgMessageFunc take, void *data, GError **error);
