/* registry/credentials.h: Docker's config.json and its credential helpers. */
#pragma once

#include "task/task.h"

/* $DOCKER_CONFIG, or ~/.docker. */
char *img_docker_config_folder(void);

/* The context that Docker's config.json has chosen; "default" if none. */
char *img_docker_config_context(GError **error);

/* All are NULL if the user is not logged in. */
typedef struct {
    char *server; /* As the Engine API wants it. */
    char *username, *password;
    char *identity_token; /* In place of a username and a password. */
} ImgCredentials;

/* What the user is logged in to @host with. */
ImgCredentials *img_credentials_find(ImgTask *task, const char *host, GError **error);
ImgCredentials *img_credentials_copy(const ImgCredentials *credentials);
gboolean img_credentials_equal(const ImgCredentials *a, const ImgCredentials *b);
void img_credentials_free(ImgCredentials *credentials);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgCredentials, img_credentials_free)
