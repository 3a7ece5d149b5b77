/* service/api.h: the routes of docs/openapi.yaml that give no page, apart from any server. */
#pragma once

#include "service/present.h"

/* Captures a job's id in a path. */
#define IMG_API_ID "([0-9]{1,18})"

typedef struct {
    const char *method, *path;
    const ImgMap *query;
    GBytes *body;       /* May be NULL. */
    gboolean public;    /* It came to the status page, which has only what is harmless to read. */
    const char *accept; /* The Accept header, or NULL. */
} ImgApiRequest;

/* One of json, text and file is set. */
typedef struct {
    int status;
    const char *type;
    json_t *json;
    char *text;
    char *file; /* Send it from @offset, and what is added to it while @follow_job is active. */
    gint64 offset, follow_job;
} ImgApiAnswer;

/* /metrics takes the images' states from @cache, and leaves them out if that is NULL. */
ImgApiAnswer img_api_handle(ImgService *service, ImgPresentCache *cache,
                            const ImgApiRequest *request);
ImgApiAnswer img_api_refuse(int status, const char *message);

/* A refusal with the message of @error, and the HTTP status that suits its code. */
ImgApiAnswer img_api_fail(const GError *error);

void img_api_answer_clear(ImgApiAnswer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgApiAnswer, img_api_answer_clear)

/* {workspace, engine, docker_config}: what a daemon and a command must share to do one job. */
json_t *img_api_identity(const char *home);
