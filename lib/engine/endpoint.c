#include "engine/endpoint.h"

#include "core/digest.h"
#include "core/json.h"
#include "core/text.h"
#include "registry/credentials.h"

#define DEFAULT_SOCKET "/var/run/docker.sock"

static ImgEndpoint *endpoint_new(const char *scheme, const char *place, const char *cert_path)
{
    return img_new(ImgEndpoint, g_strconcat(scheme, place, NULL), g_strdup(cert_path));
}

void img_endpoint_free(ImgEndpoint *endpoint)
{
    if (!endpoint)
        return;
    g_free(endpoint->host);
    g_free(endpoint->cert_path);
    g_free(endpoint);
}

static ImgEndpoint *from_context(const char *folder, const char *name, GError **error)
{
    g_autofree char *digest = img_digest_of(name, strlen(name));
    g_autofree char *path =
        g_build_filename(folder, "contexts/meta", img_digest_hex(digest), "meta.json", NULL);
    g_autofree char *tls =
        g_build_filename(folder, "contexts/tls", img_digest_hex(digest), "docker", NULL);
    g_autoptr(json_t) meta = img_json_load(path, error);
    if (!meta)
        return NULL;
    const char *host = img_json_text(meta, "Endpoints", "docker", "Host");
    if (!host)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                             "the Docker context '%s' does not exist in %s", name, folder);
    return endpoint_new("", host, g_file_test(tls, G_FILE_TEST_IS_DIR) ? tls : NULL);
}

static ImgEndpoint *from_sockets(void)
{
    const char *runtime = img_text_or(g_getenv("XDG_RUNTIME_DIR"), "/run");
    g_autofree char *rootless = g_build_filename(runtime, "docker.sock", NULL);
    g_autofree char *podman = g_build_filename(runtime, "podman/podman.sock", NULL);
    const char *sockets[] = {DEFAULT_SOCKET, rootless, podman, "/run/podman/podman.sock"};
    for (gsize i = 0; i < G_N_ELEMENTS(sockets); i++) {
        if (g_file_test(sockets[i], G_FILE_TEST_EXISTS))
            return endpoint_new("unix://", sockets[i], NULL);
    }
    return endpoint_new("unix://", DEFAULT_SOCKET, NULL);
}

ImgEndpoint *img_endpoint_find(GError **error)
{
    g_autofree char *folder = img_docker_config_folder();
    const char *host = img_text_or(g_getenv("DOCKER_HOST"), NULL);
    /* Any value turns TLS on, even 0. The engine's certificate is always verified. */
    const char *tls =
        img_text_or(g_getenv("DOCKER_TLS_VERIFY"), img_text_or(g_getenv("DOCKER_TLS"), NULL));
    if (host)
        return endpoint_new("", host,
                            tls ? img_text_or(g_getenv("DOCKER_CERT_PATH"), folder) : NULL);
    g_autofree char *chosen = img_docker_config_context(error);
    if (!chosen)
        return NULL;
    const char *context = img_text_or(g_getenv("DOCKER_CONTEXT"), chosen);
    if (img_text_is(context, "default"))
        return from_sockets();
    return from_context(folder, context, error);
}
