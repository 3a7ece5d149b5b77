/* registry/credentials.h: Docker's config.json and its credential helpers. */
#pragma once

#include "task/task.h"

/* $DOCKER_CONFIG, or ~/.docker. The caller frees it. */
char *img_docker_config_folder(void);

/* That folder's config.json; an empty object if there is none. */
json_t *img_docker_config_load(GError **error);

/* What the user is logged in to @host with, as the Engine API spells it:
 * {serveraddress, username, password} or {serveraddress, identitytoken}; {} if nothing. */
json_t *img_credentials_find(ImgTask *task, const char *host, GError **error);
