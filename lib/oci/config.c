#include "oci/config.h"

#include "core/text.h"

ImgImageConfig img_image_config_read(const json_t *written)
{
    ImgImageConfig config = {img_map_new(), img_json_to_map(json_object_get(written, "Labels")),
                             img_json_to_list(json_object_get(written, "Entrypoint")),
                             img_json_to_list(json_object_get(written, "Cmd")),
                             img_json_dup(written, "User")};
    img_json_each (json_object_get(written, "Env"), assignment) {
        g_auto(GStrv) parts = img_text_capture("([^=]+)=(.*)", json_string_value(assignment));
        if (parts)
            img_map_set(config.env, parts[0], parts[1]);
    }
    return config;
}

void img_image_config_clear(ImgImageConfig *config)
{
    g_free(config->user);
    img_map_free(config->env);
    img_map_free(config->labels);
    img_array_free(config->entrypoint);
    img_array_free(config->cmd);
}
