#include "service/api.h"

#include "core/release.h"
#include "core/text.h"
#include "core/units.h"
#include "engine/endpoint.h"
#include "registry/credentials.h"
#include "service/metrics.h"
#include "service/queue.h"
#include "service/status.h"
#include "service/why.h"

#define JOB "/v1/jobs/" IMG_API_ID
#define JSON "application/json"
#define PLAIN "text/plain; charset=utf-8"
#define METRICS_MAX_AGE G_TIME_SPAN_MINUTE

enum { DEFAULT_LISTED = 20, MOST_LISTED = 1000 };

typedef struct {
    ImgService *service;
    ImgPresentCache *cache;
    const ImgApiRequest *request;
    char **parts; /* What the route's pattern captured. */
    gint64 id;
    ImgApiAnswer *answer;
} Call;

json_t *img_api_identity(const char *home)
{
    g_autofree char *folder = img_docker_config_folder(),
                    *whole = g_canonicalize_filename(folder, NULL);
    g_autoptr(ImgEndpoint) endpoint = img_endpoint_find(NULL);
    return json_pack("{so so so}", "workspace", img_json_string(home), "engine",
                     img_json_string(endpoint ? endpoint->host : NULL), "docker_config",
                     img_json_string(whole));
}

static gboolean asked(const Call *call, const char *name)
{
    return img_text_matches("|1|true", img_map_get(call->request->query, name));
}

static void get_about(const Call *call, G_GNUC_UNUSED GError **error)
{
    call->answer->json = img_api_identity(call->service->home);
    img_json_set(call->answer->json, "version", IMG_RELEASE_VERSION);
}

static void get_status(const Call *call, GError **error)
{
    g_auto(ImgDaemonStatus) status = {0};
    if (img_status_find(call->service, &status, error))
        call->answer->json = img_status_write(&status);
}

static void get_jobs(const Call *call, GError **error)
{
    gint64 limit = img_units_number(img_map_get(call->request->query, "limit"), DEFAULT_LISTED);
    g_autoptr(GPtrArray) jobs =
        img_job_select(call->service->db, IMG_JOBS "ORDER BY id DESC LIMIT ?1",
                       json_pack("[I]", (json_int_t)MIN(limit, MOST_LISTED)), error);
    json_t *written = json_array();
    img_foreach (const ImgJob *, job, jobs)
        json_array_append_new(written, img_job_write(job));
    call->answer->json = json_pack("{so}", "jobs", written);
}

/* Takes @submitted, which is NULL after a failure. */
static void answer_submitted(const Call *call, ImgJob *submitted)
{
    g_autoptr(ImgJob) job = submitted;
    call->answer->json = img_job_write(job);
    call->answer->status = 202;
    if (job && job->wanted > 1)
        json_object_set_new(call->answer->json, "shared", json_true());
}

static void post_job(const Call *call, GError **error)
{
    g_autoptr(GBytes) body =
        call->request->body ? g_bytes_ref(call->request->body) : g_bytes_new("", 0);
    g_autoptr(json_t) request = img_json_parse(body, "the request", IMG_ERROR_INVALID, error);
    if (request)
        answer_submitted(call, img_queue_submit(call->service, request, IMG_ORIGIN_PERSON, error));
}

static void get_job(const Call *call, GError **error)
{
    g_autoptr(ImgJob) job = img_queue_get(call->service, call->id, error);
    call->answer->json = img_job_write(job);
}

static void get_log(const Call *call, GError **error)
{
    g_autoptr(ImgJob) job = img_queue_get(call->service, call->id, error);
    call->answer->file =
        img_service_path(call->service, "logs/%" G_GINT64_FORMAT "/%s", call->id, call->parts[1]);
    call->answer->offset = img_units_number(img_map_get(call->request->query, "offset"), 0);
    call->answer->follow_job = job && asked(call, "follow") ? call->id : 0;
}

static void post_cancel(const Call *call, GError **error)
{
    if (!img_queue_cancel(call->service, call->id, img_text_is(call->parts[1], "release"), error))
        return;
    g_autoptr(ImgJob) job = img_queue_get(call->service, call->id, error);
    call->answer->json = img_job_write(job);
    if (job)
        json_object_set_new(call->answer->json, "wanted", json_integer(job->wanted));
}

static void post_retry(const Call *call, GError **error)
{
    answer_submitted(call, img_queue_retry(call->service, call->id, asked(call, "failed"), error));
}

static void get_why(const Call *call, GError **error)
{
    g_auto(ImgWhy) why = {0};
    if (img_why_find(call->service, call->parts[0], 0, &why, error))
        call->answer->json = img_why_write(&why);
}

static void get_images(const Call *call, GError **error)
{
    g_autoptr(ImgPresent) present = img_present_find(call->service, NULL, error);
    if (present)
        call->answer->json = img_present_write(present);
}

static void get_metrics(const Call *call, GError **error)
{
    /* Without a catalog, the history still has its figures. */
    g_autoptr(ImgPresent) present = NULL;
    if (call->cache)
        present = img_present_recall(call->service, call->cache, METRICS_MAX_AGE, NULL);
    call->answer->text = img_metrics_write(call->service, present, error);
}

/* It is healthy as long as it can take jobs. The host's other troubles are in its status. */
static void get_health(const Call *call, GError **error)
{
    g_auto(ImgDaemonStatus) status = {0};
    if (!img_status_find(call->service, &status, error))
        return;
    const char *trouble = img_map_get(status.troubles, "database");
    if (trouble)
        g_set_error_literal(error, IMG_ERROR, IMG_ERROR_UNAVAILABLE, trouble);
    call->answer->text = g_strdup("ok\n");
}

static const struct {
    const char *method, *pattern, *type;
    gboolean public;
    void (*handle)(const Call *call, GError **error);
} ROUTES[] = {
    {"GET", "/v1/about", JSON, FALSE, get_about},
    {"GET", "/v1/status", JSON, FALSE, get_status},
    {"GET", "/v1/jobs", JSON, FALSE, get_jobs},
    {"POST", "/v1/jobs", JSON, FALSE, post_job},
    {"GET", JOB, JSON, FALSE, get_job},
    {"GET", JOB "/(log)", PLAIN, FALSE, get_log},
    {"GET", JOB "/(events)", "application/x-ndjson", FALSE, get_log},
    {"POST", JOB "/(cancel|release)", JSON, FALSE, post_cancel},
    {"POST", JOB "/retry", JSON, FALSE, post_retry},
    {"GET", "/v1/images", JSON, FALSE, get_images},
    {"GET", "/v1/images/([^/]+)/why", JSON, FALSE, get_why},
    {"GET", "/metrics", PLAIN, TRUE, get_metrics},
    {"GET", "/healthz", PLAIN, TRUE, get_health},
};

ImgApiAnswer img_api_refuse(int status, const char *message)
{
    ImgStatus exit_status = status >= 500 ? IMG_STATUS_UNAVAILABLE : IMG_STATUS_WRONG;
    return (ImgApiAnswer){
        status, JSON,
        .json = json_pack("{so si}", "error", img_json_string(message), "status", exit_status)};
}

ImgApiAnswer img_api_fail(const GError *error)
{
    if (img_error_status(error) != IMG_STATUS_WRONG)
        return img_api_refuse(503, error->message);
    return img_api_refuse(img_error_is(error, IMG_ERROR_NOT_FOUND) ? 404 : 400, error->message);
}

ImgApiAnswer img_api_handle(ImgService *service, ImgPresentCache *cache,
                            const ImgApiRequest *request)
{
    const char *method = img_text_is(request->method, "HEAD") ? "GET" : request->method;
    gboolean other_method = FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(ROUTES); i++) {
        if (request->public && !ROUTES[i].public)
            continue;
        g_auto(GStrv) parts = img_text_capture(ROUTES[i].pattern, request->path);
        other_method |= parts != NULL;
        if (!parts || !img_text_is(ROUTES[i].method, method))
            continue;
        g_autoptr(GError) error = NULL;
        ImgApiAnswer answer = {200, .type = ROUTES[i].type};
        gint64 id = parts[0] ? g_ascii_strtoll(parts[0], NULL, 10) : 0;
        ROUTES[i].handle(&(Call){service, cache, request, parts, id, &answer}, &error);
        if (!error)
            return answer;
        img_api_answer_clear(&answer);
        return img_api_fail(error);
    }
    if (other_method)
        return img_api_refuse(405, "this route takes another method");
    return img_api_refuse(404, "there is no such route");
}

void img_api_answer_clear(ImgApiAnswer *answer)
{
    json_decref(answer->json);
    g_free(answer->text);
    g_free(answer->file);
}
