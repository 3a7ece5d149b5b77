#include "remote/cluster.h"

#include "core/text.h"
#include "http/retry.h"
#include "http/url.h"
#include "remote/kubeconfig.h"

enum {
    STALL_LIMIT_S = 60,
    ANSWER_LIMIT = 16 << 20,
    UNAUTHORIZED = 401,
    GONE = 404,
    CONFLICT = 409
};

struct ImgCluster {
    const ImgPodSettings *settings;
    const ImgList *withheld;
    ImgKubeLogin *login;
    ImgHttp *http;
};

static gboolean log_in(ImgCluster *cluster, ImgTask *task, GError **error)
{
    g_autoptr(ImgKubeLogin) login =
        img_kube_login(task, cluster->settings, cluster->withheld, error);
    if (!login)
        return FALSE;
    if (login->token && !g_str_has_prefix(login->server, "https:") &&
        !img_url_is_loopback(login->server))
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "the cluster's server has no TLS, so its token is not sent there");
    img_kube_login_free(cluster->login);
    img_http_free(cluster->http);
    cluster->http = img_http_new(&(ImgHttpOptions){
        .authorities = login->authorities, .certificate = login->certificate, .key = login->key});
    cluster->login = g_steal_pointer(&login);
    return TRUE;
}

ImgCluster *img_cluster_open(ImgTask *task, const ImgPodSettings *settings, const ImgList *withheld,
                             GError **error)
{
    g_autoptr(ImgCluster) cluster = img_new(ImgCluster, .settings = settings, .withheld = withheld);
    return log_in(cluster, task, error) ? g_steal_pointer(&cluster) : NULL;
}

void img_cluster_free(ImgCluster *cluster)
{
    img_kube_login_free(cluster->login);
    img_http_free(cluster->http);
    g_free(cluster);
}

static ImgResponse *send_once(const ImgCluster *cluster, ImgTask *task, const char *method,
                              const char *path, const json_t *body, GError **error)
{
    const ImgKubeLogin *login = cluster->login;
    g_autofree char *namespace = g_uri_escape_string(login->namespace, NULL, FALSE);
    g_autofree char *url =
        g_strconcat(login->server, "/api/v1/namespaces/", namespace, "/pods", path, NULL);
    g_autofree char *bearer =
        login->token ? g_strconcat("Authorization: Bearer ", login->token, NULL) : NULL;
    g_autoptr(GBytes) bytes = img_json_bytes(body);
    ImgRequest request = {method,
                          url,
                          {bearer, "Content-Type: application/json"},
                          bytes,
                          .stall_limit = STALL_LIMIT_S};
    return img_http_start(cluster->http, task, &request, error);
}

/* Two pods that are made at once may meet with 409 over the quota of their namespace. */
static void read_refusal(ImgResponse *response, GError **error)
{
    int status = img_response_status(response);
    g_autoptr(json_t) answer = img_response_json(response, ANSWER_LIMIT, NULL);
    ImgErrorCode code = status == GONE ? IMG_ERROR_NOT_FOUND : IMG_ERROR_UNAVAILABLE;
    if (img_retry_suits_status(status) || status == CONFLICT)
        code = IMG_ERROR_TRANSIENT;
    if (img_json_is(answer, "reason", "AlreadyExists"))
        code = IMG_ERROR_FAILED;
    g_set_error(error, IMG_ERROR, code, "the cluster answered %d: %.500s", status,
                img_text_or(img_json_text(answer, "message"), "no reason given"));
}

ImgResponse *img_cluster_start(ImgCluster *cluster, ImgTask *task, const char *method,
                               const char *path, const json_t *body, GError **error)
{
    g_autoptr(GError) cause = NULL;
    ImgRetry retry = {0};
    do {
        g_autoptr(ImgResponse) response = send_once(cluster, task, method, path, body, &cause);
        if (response && img_response_status(response) == UNAUTHORIZED) {
            g_clear_pointer(&response, img_response_free);
            if (log_in(cluster, task, &cause))
                response = send_once(cluster, task, method, path, body, &cause);
        }
        if (response && img_response_status(response) / 100 == 2)
            return g_steal_pointer(&response);
        if (response) {
            img_retry_heed(&retry, response);
            read_refusal(response, &cause);
        }
    } while (img_retry_again(&retry, task, &cause));
    return img_pass_on_null(error, cause);
}

json_t *img_cluster_call(ImgCluster *cluster, ImgTask *task, const char *method, const char *path,
                         const json_t *body, GError **error)
{
    g_autoptr(ImgResponse) response = img_cluster_start(cluster, task, method, path, body, error);
    return response ? img_response_json(response, ANSWER_LIMIT, error) : NULL;
}
