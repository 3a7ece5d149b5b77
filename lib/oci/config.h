/* oci/config.h: what an image gives its containers. A registry and an engine spell it alike. */
#pragma once

#include "core/json.h"

typedef struct {
    ImgMap *env, *labels;
    ImgList *entrypoint, *cmd;
    char *user; /* May be NULL. */
} ImgImageConfig;

/* From the object that holds "Env". */
ImgImageConfig img_image_config_read(const json_t *written);
void img_image_config_clear(ImgImageConfig *config);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgImageConfig, img_image_config_clear)
