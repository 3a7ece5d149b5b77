#include "registry/client.h"

#include "core/text.h"
#include "http/url.h"
#include "oci/ref.h"
#include "registry/auth.h"
#include "registry/credentials.h"
#include "task/mutex.h"

#include <stdatomic.h>

enum {
    REDIRECT_LIMIT = 8,
    STALL_LIMIT_S = 60,
    CONNECTIONS = 64,
    MANIFESTS_KEPT = 256,
    ERROR_BODY_LIMIT = 64 << 10
};

typedef struct {
    char *name;
    ImgHttp *http;
    ImgAuth *auth;
    ImgLine *line;
    atomic_bool plain;   /* It is spoken to without TLS. */
    atomic_bool settled; /* That is known, and no longer a guess. */
} Host;

struct ImgRegistry {
    const ImgMap *settings;
    ImgMutex mutex;
    GHashTable *hosts;
    GHashTable *own;            /* repository -> the actions to ask for when reading it */
    GHashTable *manifests;      /* digest -> ImgManifest */
    ImgList *without_referrers; /* Hosts. */
    ImgMap *referrers;          /* repository@digest -> a GPtrArray of ImgDescriptor */
};

static void host_free(gpointer data)
{
    Host *host = data;
    img_line_free(host->line);
    img_auth_free(host->auth);
    img_http_free(host->http);
    g_free(host->name);
    g_free(host);
}

ImgRegistry *img_registry_new(const ImgMap *hosts)
{
    ImgRegistry *registry =
        img_new(ImgRegistry, .settings = hosts,
                .hosts = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, host_free),
                .own = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL));
    registry->manifests =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)img_manifest_unref);
    registry->without_referrers = img_list_new();
    registry->referrers = img_map_new_of(img_array_free);
    return registry;
}

void img_registry_free(ImgRegistry *registry)
{
    if (!registry)
        return;
    g_hash_table_unref(registry->hosts);
    g_hash_table_unref(registry->own);
    g_hash_table_unref(registry->manifests);
    img_array_free(registry->without_referrers);
    img_map_free(registry->referrers);
    g_free(registry);
}

const ImgHostSettings *img_registry_settings(ImgRegistry *registry, const char *repository)
{
    static const ImgHostSettings unset = {.timeout = -1};
    g_autofree char *host = img_ref_host(repository);
    const ImgHostSettings *settings = img_map_find(registry->settings, host);
    return settings ? settings : &unset;
}

guint img_registry_connections(ImgRegistry *registry, const char *repository)
{
    gint64 connections = img_registry_settings(registry, repository)->connections;
    return connections > 0 ? (guint)connections : CONNECTIONS;
}

void img_registry_note_own(ImgRegistry *registry, const char *repository)
{
    IMG_LOCKED(&registry->mutex);
    if (!g_hash_table_contains(registry->own, repository))
        g_hash_table_insert(registry->own, g_strdup(repository), "pull");
}

void img_registry_note_no_referrers(ImgRegistry *registry, const char *repository)
{
    g_autofree char *host = img_ref_host(repository);
    IMG_LOCKED(&registry->mutex);
    img_list_add_once(registry->without_referrers, host);
}

gboolean img_registry_lacks_referrers(ImgRegistry *registry, const char *repository)
{
    g_autofree char *host = img_ref_host(repository);
    IMG_LOCKED(&registry->mutex);
    return img_list_has(registry->without_referrers, host);
}

void img_registry_note_referrer(ImgRegistry *registry, const char *repository, const char *digest,
                                const ImgDescriptor *referrer)
{
    g_autofree char *image = img_ref_format(repository, digest);
    IMG_LOCKED(&registry->mutex);
    if (!img_map_find(registry->referrers, image))
        img_map_put(registry->referrers, image, img_array_new(img_descriptor_unref));
    g_ptr_array_add(img_map_find(registry->referrers, image), img_descriptor_ref(referrer));
}

GPtrArray *img_registry_noted_referrers(ImgRegistry *registry, const char *repository,
                                        const char *digest)
{
    g_autofree char *image = img_ref_format(repository, digest);
    GPtrArray *noted = img_array_new(img_descriptor_unref);
    IMG_LOCKED(&registry->mutex);
    img_foreach (const ImgDescriptor *, referrer, img_map_find(registry->referrers, image))
        g_ptr_array_add(noted, img_descriptor_ref(referrer));
    return noted;
}

/* NULL if @repository is not one of our own. */
static const char *own_actions(ImgRegistry *registry, const char *repository)
{
    IMG_LOCKED(&registry->mutex);
    return g_hash_table_lookup(registry->own, repository);
}

static void read_with_push(ImgRegistry *registry, const char *repository)
{
    IMG_LOCKED(&registry->mutex);
    g_hash_table_insert(registry->own, g_strdup(repository), "pull,push");
}

ImgManifest *img_registry_recall(ImgRegistry *registry, const char *digest)
{
    IMG_LOCKED(&registry->mutex);
    const ImgManifest *manifest = g_hash_table_lookup(registry->manifests, digest);
    return manifest ? img_manifest_ref(manifest) : NULL;
}

void img_registry_put_aside(ImgRegistry *registry, const ImgManifest *manifest)
{
    IMG_LOCKED(&registry->mutex);
    if (g_hash_table_size(registry->manifests) == MANIFESTS_KEPT)
        g_hash_table_remove_all(registry->manifests);
    g_hash_table_insert(registry->manifests, g_strdup(manifest->digest),
                        img_manifest_ref(manifest));
}

/* The files with @suffix in the folders where Docker and Podman keep a host's certificates. */
static ImgList *find_certificates(const char *host, const char *suffix)
{
    g_autofree char *docker = img_docker_config_folder();
    g_autofree char *rootless = g_build_filename(g_get_user_config_dir(), "docker", NULL);
    g_autofree char *podman = g_build_filename(g_get_user_config_dir(), "containers", NULL);
    const char *roots[] = {docker, rootless, podman, "/etc/docker", "/etc/containers"};
    ImgList *found = img_list_new();
    for (gsize i = 0; i < G_N_ELEMENTS(roots); i++) {
        g_autofree char *folder = g_build_filename(roots[i], "certs.d", host, NULL);
        g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
        for (const char *name; entries && (name = g_dir_read_name(entries));) {
            if (g_str_has_suffix(name, suffix))
                img_list_addf(found, "%s/%s", folder, name);
        }
    }
    return found;
}

static ImgHttp *open_transport(const char *host, const ImgHostSettings *settings, GError **error)
{
    g_autoptr(ImgList) files = find_certificates(host, ".crt");
    img_list_add(files, settings->ca_file);
    g_autoptr(GString) authorities = g_string_new(NULL);
    img_list_each (files, file) {
        g_autofree char *pem = img_text_load(file, error);
        if (!pem)
            return NULL;
        g_string_append_printf(authorities, "%s\n", pem);
    }
    g_autoptr(ImgList) identities = find_certificates(host, ".cert");
    const char *cert = img_at(identities, 0);
    g_autofree char *key =
        cert ? g_strdup_printf("%.*skey", (int)(strlen(cert) - strlen("cert")), cert) : NULL;
    return img_http_new(
        &(ImgHttpOptions){.authorities = authorities->str, .cert_file = cert, .key_file = key});
}

static Host *get_host(ImgRegistry *registry, const char *repository, GError **error)
{
    g_autofree char *name = img_ref_host(repository);
    IMG_LOCKED(&registry->mutex);
    Host *host = g_hash_table_lookup(registry->hosts, name);
    if (host)
        return host;
    const ImgHostSettings *settings = img_registry_settings(registry, repository);
    ImgHttp *http = open_transport(name, settings, error);
    if (!http)
        return NULL;
    g_autofree char *url = g_strconcat("http://", name, NULL);
    gboolean loopback = img_url_is_loopback(url);
    host = g_new0(Host, 1);
    host->http = http;
    host->auth = img_auth_new(http, name);
    host->line = img_line_new();
    host->plain = loopback || settings->plain_http;
    host->settled = !loopback;
    host->name = g_steal_pointer(&name);
    g_hash_table_insert(registry->hosts, host->name, host);
    return host;
}

gboolean img_registry_is_plain(ImgRegistry *registry, const char *repository)
{
    const Host *host = get_host(registry, repository, NULL);
    return host && host->plain;
}

ImgLine *img_registry_line(ImgRegistry *registry, const char *repository, GError **error)
{
    const Host *host = get_host(registry, repository, error);
    return host ? host->line : NULL;
}

/* One call, over its attempts. */
typedef struct {
    Host *host;
    ImgTask *task;
    const ImgCall *call;
    char *scopes;
    int stall_limit;
    gboolean plain;
    gboolean logged_in; /* The last request carried credentials. */
} Exchange;

static char *root_url(const Exchange *exchange)
{
    const char *name = exchange->host->name;
    return g_strdup_printf("%s://%s/v2/", exchange->plain ? "http" : "https",
                           img_text_is(name, "docker.io") ? "registry-1.docker.io" : name);
}

/* Sends the request and follows redirects. Credentials go to the registry's own origin only. */
static ImgResponse *send_request(Exchange *exchange, const char *authorization, GError **error)
{
    const ImgCall *call = exchange->call;
    g_autofree char *root = root_url(exchange);
    g_autofree char *url =
        call->path ? g_strconcat(root, img_ref_path(call->repository), "/", call->path, NULL)
                   : g_strdup(call->request.url);
    for (int hop = 0; hop < REDIRECT_LIMIT; hop++) {
        ImgRequest request = call->request;
        request.url = url;
        request.stall_limit = exchange->stall_limit;
        exchange->logged_in = *authorization && img_url_same_origin(url, root);
        request.headers[G_N_ELEMENTS(request.headers) - 1] =
            exchange->logged_in ? authorization : NULL;
        g_autoptr(ImgResponse) response =
            img_http_start(exchange->host->http, exchange->task, &request, error);
        if (!response || img_response_status(response) / 100 != 3 || request.stream.read)
            return g_steal_pointer(&response);
        char *next = img_url_resolve(url, img_response_header(response, "location"));
        if (!next)
            return g_steal_pointer(&response);
        g_free(url);
        url = next;
    }
    return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "%s: more than %d redirects",
                         call->repository, REDIRECT_LIMIT);
}

static gboolean is_challenge(const Exchange *exchange, const ImgResponse *response)
{
    g_autofree char *root = root_url(exchange);
    return response && img_response_status(response) == 401 &&
           img_url_same_origin(img_response_url(response), root);
}

static ImgResponse *fail_unsent(const Exchange *exchange, GError **error)
{
    if (exchange->call->retry)
        exchange->call->retry->unsent = TRUE;
    return img_fail_null(error, IMG_ERROR_TRANSIENT, "%s: the login ran out during an upload",
                         exchange->call->repository);
}

/* After a refused token the next request has none: nvcr.io answers an expired token with a realm
 * that refuses everyone, so only the challenge to an anonymous request is believed. */
static ImgResponse *send_with_login(Exchange *exchange, GError **error)
{
    ImgAuth *auth = exchange->host->auth;
    gboolean anonymous = FALSE, renewed = FALSE, learnt = FALSE;
    for (;;) {
        g_autofree char *header = NULL;
        if (!anonymous) {
            header = img_auth_header(auth, exchange->task, exchange->scopes, error);
            if (!header)
                return NULL;
        }
        g_autoptr(ImgResponse) response = send_request(exchange, img_text_or(header, ""), error);
        if (!is_challenge(exchange, response))
            return g_steal_pointer(&response);
        if (exchange->logged_in) {
            if (renewed)
                return g_steal_pointer(&response);
            img_auth_forget(auth, exchange->scopes);
            renewed = anonymous = TRUE;
            learnt = FALSE;
        } else {
            if (learnt || !img_auth_learn(auth, response))
                return g_steal_pointer(&response);
            learnt = TRUE;
            anonymous = FALSE;
        }
        if (exchange->call->request.stream.read)
            return fail_unsent(exchange, error);
    }
}

/* ECR answers 403 once a helper's login runs out; with ACR and Google the token service refuses. */
static ImgResponse *send_with_fresh_login(Exchange *exchange, GError **error)
{
    ImgAuth *auth = exchange->host->auth;
    guint login = img_auth_login(auth);
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgResponse) response = send_with_login(exchange, &cause);
    gboolean refused = response ? exchange->logged_in && img_response_status(response) == 403
                                : img_error_is(cause, IMG_ERROR_DENIED);
    if (!refused || !img_auth_has_new_login(auth, exchange->task, login))
        return response ? g_steal_pointer(&response) : img_pass_on_null(error, cause);
    if (response && exchange->call->request.stream.read)
        return fail_unsent(exchange, error);
    return send_with_login(exchange, error);
}

/* A registry on loopback is first tried without TLS, which one with TLS answers with 400. */
static ImgResponse *send_with_scheme(Exchange *exchange, GError **error)
{
    Host *host = exchange->host;
    gboolean guess = !host->settled;
    exchange->plain = host->plain;
    ImgResponse *response = send_with_fresh_login(exchange, error);
    if (!guess || !response)
        return response;
    if (img_response_status(response) != 400 ||
        img_response_header(response, "docker-distribution-api-version")) {
        host->settled = TRUE;
        return response;
    }
    img_response_free(response);
    exchange->plain = FALSE;
    host->plain = FALSE;
    host->settled = TRUE;
    return send_with_login(exchange, error);
}

static char *read_complaint(ImgResponse *response)
{
    g_autoptr(json_t) body = img_response_json(response, ERROR_BODY_LIMIT, NULL);
    const json_t *first = json_array_get(json_object_get(body, "errors"), 0);
    if (!first)
        return g_strdup("");
    return g_strdup_printf(" (%.60s: %.300s)", img_text_or(img_json_text(first, "code"), "error"),
                           img_text_or(img_json_text(first, "message"), "no reason given"));
}

static void describe_failure(const Exchange *exchange, ImgResponse *response, GError **error)
{
    const ImgCall *call = exchange->call;
    const char *host = exchange->host->name, *path = img_text_or(call->path, "");
    int status = img_response_status(response);
    if (call->refusal)
        *call->refusal = status;
    ImgErrorCode code = IMG_ERROR_FAILED;
    if (status == 404)
        code = IMG_ERROR_NOT_FOUND;
    else if (status == 401 || status == 403 || status == 405 || status == 412)
        code = IMG_ERROR_DENIED;
    else if (img_retry_suits_status(status))
        code = IMG_ERROR_TRANSIENT;
    g_autofree char *complaint = read_complaint(response);
    /* docker-registry says so of an index whose entry another request is writing at that moment. */
    if (g_str_has_prefix(path, "manifests/") && img_text_is(call->request.method, "PUT") &&
        strstr(complaint, "DIGEST_INVALID"))
        code = IMG_ERROR_TRANSIENT;
    g_set_error(error, IMG_ERROR, code, "%s: %s %.*s answered %d%s", call->repository,
                img_text_or(call->request.method, "GET"), (int)strcspn(path, "?"), path, status,
                complaint);
    if (status == 401)
        img_error_append(error, "; check the name, and run 'docker login %s'", host);
    if (status == 429 &&
        g_str_has_prefix(img_text_or(img_response_header(response, "ratelimit-remaining"), ""),
                         "0"))
        img_error_append(error,
                         "; the pull quota is spent: log in, or set `mirror:` in the catalog");
    if (status == 413)
        img_error_append(error, "; set `chunk_size` for %s under `registries:` in the catalog",
                         host);
    if (status == 404 && call->actions && strstr(complaint, "NAME_UNKNOWN"))
        img_error_append(error, "; the repository does not exist, and this registry (like ECR) "
                                "does not make one on a push: create it first");
}

static ImgResponse *call_with(ImgRegistry *registry, ImgTask *task, const ImgCall *call,
                              const char *actions, GError **error)
{
    Host *host = get_host(registry, call->repository, error);
    if (!host)
        return NULL;
    g_autoptr(GString) scopes = g_string_new(NULL);
    g_string_printf(scopes, "repository:%s:%s", img_ref_path(call->repository), actions);
    if (call->also_pull)
        g_string_append_printf(scopes, " repository:%s:pull", img_ref_path(call->also_pull));
    gint64 timeout = img_registry_settings(registry, call->repository)->timeout;
    gint64 stall_limit = (timeout < 0 ? STALL_LIMIT_S : timeout) * MAX(call->patience, 1);
    Exchange exchange = {host, task, call, scopes->str,
                         .stall_limit = (int)MIN(stall_limit, G_MAXINT)};

    g_autoptr(GError) cause = NULL;
    ImgRetry retry = {0};
    gboolean is_once = call->caller_retries || call->request.stream.read;
    do {
        g_autoptr(ImgResponse) response = send_with_scheme(&exchange, &cause);
        if (response && img_response_status(response) / 100 == 2)
            return g_steal_pointer(&response);
        if (response) {
            img_retry_heed(is_once && call->retry ? call->retry : &retry, response);
            describe_failure(&exchange, response, &cause);
        }
    } while (!is_once && img_retry_again(&retry, task, &cause));
    if (strstr(cause->message, "certificate") || strstr(cause->message, "wrong version number"))
        img_error_append(
            &cause,
            "; give %s a `ca_file`, or `plain_http: true`, under `registries:` in the catalog",
            host->name);
    return img_pass_on_null(error, cause);
}

ImgResponse *img_registry_call(ImgRegistry *registry, ImgTask *task, const ImgCall *call,
                               GError **error)
{
    const char *own = call->actions ? NULL : own_actions(registry, call->repository);
    const char *actions = img_text_or(call->actions, img_text_or(own, "pull"));
    g_autoptr(GError) refusal = NULL, again = NULL;
    ImgResponse *response = call_with(registry, task, call, actions, &refusal);
    if (response)
        return response;
    if (!img_error_is(refusal, IMG_ERROR_DENIED) || !img_text_is(own, "pull"))
        return img_pass_on_null(error, refusal);
    response = call_with(registry, task, call, "pull,push", &again);
    if (img_error_is(again, IMG_ERROR_DENIED))
        return img_pass_on_null(error, refusal);
    read_with_push(registry, call->repository);
    return response ? response : img_pass_on_null(error, again);
}
