#include "registry/trial.h"

#include "core/digest.h"
#include "http/url.h"
#include "registry/registry.h"

#define WRITE "pull,push"

/* An empty tar archive, gzipped, and the digest of the archive itself. */
static const guint8 EMPTY_LAYER[] = {31,  139, 8,   0,   0,   9,   110, 136, 0, 255, 98,
                                     24,  5,   163, 96,  20,  140, 88,  0,   8, 0,   0,
                                     255, 255, 46,  175, 181, 239, 0,   4,   0, 0};
#define EMPTY_DIFF_ID "sha256:5f70bf18a086007016e948b04aed3b82103a36bea41755b6cddfaf10ace3c6ef"

static char *open_upload(ImgRegistry *registry, ImgTask *task, const char *repository,
                         GError **error)
{
    ImgCall call = {repository, "blobs/uploads/", WRITE, .request = {.method = "POST"}};
    g_autoptr(ImgResponse) response = img_registry_call(registry, task, &call, error);
    if (!response)
        return NULL;
    char *location =
        img_url_resolve(img_response_url(response), img_response_header(response, "location"));
    if (!location)
        return img_fail_null(error, IMG_ERROR_FAILED,
                             "%s: it opened an upload without saying where", repository);
    return location;
}

gboolean img_trial_upload(ImgRegistry *registry, ImgTask *task, const char *repository,
                          GError **error)
{
    g_autofree char *location = open_upload(registry, task, repository, error);
    if (!location)
        return FALSE;
    ImgCall call = {repository, .actions = WRITE, .request = {"DELETE", .url = location}};
    img_response_free(img_registry_call(registry, task, &call, NULL));
    return TRUE;
}

/* Returns its descriptor. */
static ImgDescriptor *put_blob(ImgRegistry *registry, ImgTask *task, const char *repository,
                               const char *type, const void *data, gsize size, GError **error)
{
    g_autofree char *location = open_upload(registry, task, repository, error);
    if (!location)
        return NULL;
    g_autofree char *digest = img_digest_of(data, size);
    g_autoptr(GString) url = g_string_new(location);
    img_url_add(url, "digest", digest);
    g_autoptr(GBytes) body = g_bytes_new(data, size);
    ImgCall call = {
        repository, .actions = WRITE,
        .request = {"PUT", url->str, {"Content-Type: application/octet-stream"}, .body = body}};
    g_autoptr(ImgResponse) response = img_registry_call(registry, task, &call, error);
    if (!response)
        return NULL;
    return img_descriptor_new(type, digest, (gint64)size, NULL);
}

char *img_trial_write(ImgRegistry *registry, ImgTask *task, const char *repository, int variant,
                      GError **error)
{
    g_autofree char *config = g_strdup_printf(
        "{\"architecture\":\"amd64\",\"os\":\"linux\",\"config\":{\"Labels\":{\"imgctl.trial\":\"%"
        "d\"}},"
        "\"history\":[{}],\"rootfs\":{\"type\":\"layers\",\"diff_ids\":[\"" EMPTY_DIFF_ID "\"]}}",
        variant);
    g_autoptr(ImgDescriptor) of_config =
        put_blob(registry, task, repository, IMG_TYPE_DOCKER_CONFIG, config, strlen(config), error);
    if (!of_config)
        return NULL;
    g_autoptr(ImgDescriptor) of_layer = put_blob(registry, task, repository, IMG_TYPE_DOCKER_LAYER,
                                                 EMPTY_LAYER, sizeof EMPTY_LAYER, error);
    if (!of_layer)
        return NULL;
    g_autoptr(GPtrArray) layers = g_ptr_array_new();
    g_ptr_array_add(layers, of_layer);
    g_autoptr(ImgManifest) manifest = img_manifest_new_image(of_config, layers, error);
    if (!manifest || !img_registry_put_manifest(registry, task, repository, IMG_TRIAL_TAG, manifest,
                                                NULL, error))
        return NULL;
    return g_strdup(manifest->digest);
}
