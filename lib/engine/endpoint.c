#include "engine/endpoint.h"

#include "core/digest.h"
#include "core/text.h"
#include "registry/credentials.h"

#define DEFAULT_SOCKET "/var/run/docker.sock"

static json_t *from_context(const char *folder, const char *name, GError **error)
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
    return json_pack("{ss ss*}", "host", host, "cert_path",
                     g_file_test(tls, G_FILE_TEST_IS_DIR) ? tls : NULL);
}

static json_t *from_sockets(void)
{
    const char *runtime = img_text_or(g_getenv("XDG_RUNTIME_DIR"), "/run");
    g_autofree char *rootless = g_build_filename(runtime, "docker.sock", NULL);
    g_autofree char *podman = g_build_filename(runtime, "podman/podman.sock", NULL);
    const char *sockets[] = {DEFAULT_SOCKET, rootless, podman, "/run/podman/podman.sock"};
    for (gsize i = 0; i < G_N_ELEMENTS(sockets); i++) {
        if (g_file_test(sockets[i], G_FILE_TEST_EXISTS))
            return json_pack("{ss+}", "host", "unix://", sockets[i]);
    }
    return json_pack("{ss}", "host", "unix://" DEFAULT_SOCKET);
}

json_t *img_endpoint_find(GError **error)
{
    g_autofree char *folder = img_docker_config_folder();
    const char *host = img_text_or(g_getenv("DOCKER_HOST"), NULL);
    if (host) {
        json_t *endpoint = json_object();
        img_json_set(endpoint, "host", host);
        /* Any value turns TLS on, even 0. The engine's certificate is always verified. */
        if (img_text_or(g_getenv("DOCKER_TLS_VERIFY"), img_text_or(g_getenv("DOCKER_TLS"), NULL)))
            img_json_set(endpoint, "cert_path", img_text_or(g_getenv("DOCKER_CERT_PATH"), folder));
        return endpoint;
    }
    g_autoptr(json_t) config = img_docker_config_load(error);
    if (!config)
        return NULL;
    const char *context =
        img_text_or(g_getenv("DOCKER_CONTEXT"),
                    img_text_or(img_json_text(config, "currentContext"), "default"));
    return img_text_is(context, "default") ? from_sockets() : from_context(folder, context, error);
}
