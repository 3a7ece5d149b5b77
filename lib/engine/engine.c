#include "engine/engine.h"

#include "core/lines.h"
#include "core/text.h"
#include "core/units.h"
#include "core/version.h"
#include "engine/fault.h"
#include "engine/wire.h"
#include "task/parallel.h"

#define OLDEST_API "1.40" /* The first with device requests. */
#define NEWEST_API "1.52"
#define FIRST_WITH_ZSTD "23"

enum {
    PING_LIMIT_S = 20,
    WATCH_S = 60,
    SILENT_WATCHES = 10,
    ANSWER_LIMIT = 64 << 20,
    MESSAGE_LIMIT = 16 << 20
};

struct ImgEngine {
    ImgHttp *http;
    char *url;
    ImgEngineAbout about;
    ImgOnce *once;
};

static char *existing_file(const char *folder, const char *name)
{
    g_autofree char *path = folder ? g_build_filename(folder, name, NULL) : NULL;
    return path && g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}

static gboolean open_transport(ImgEngine *engine, const char *host, const char *cert_path,
                               GError **error)
{
    g_auto(GStrv) parts = img_text_capture("\\s*(unix|tcp)://(.+?)/?\\s*", host);
    if (!parts)
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "cannot use the engine at '%s': give unix://PATH or tcp://HOST:PORT (for "
                        "ssh, forward the socket with ssh -L)",
                        host);
    if (img_text_is(parts[0], "unix")) {
        engine->http = img_http_new(&(ImgHttpOptions){.unix_socket = parts[1]});
        engine->url = g_strdup("http://docker");
        return TRUE;
    }
    g_autofree char *ca_file = existing_file(cert_path, "ca.pem");
    g_autofree char *cert_file = existing_file(cert_path, "cert.pem");
    g_autofree char *key_file = existing_file(cert_path, "key.pem");
    g_autofree char *authorities = ca_file ? img_text_load(ca_file, error) : g_strdup("");
    if (!authorities)
        return FALSE;
    engine->http = img_http_new(&(ImgHttpOptions){
        .authorities = authorities, .cert_file = cert_file, .key_file = key_file});
    const char *port = cert_path ? ":2376" : ":2375";
    engine->url = g_strconcat(cert_path ? "https://" : "http://", parts[1],
                              img_text_matches(".*:[0-9]+", parts[1]) ? "" : port, NULL);
    return TRUE;
}

static const char *choose_api(const char *theirs)
{
    const char *pinned = g_getenv("DOCKER_API_VERSION");
    if (img_text_matches("[0-9]+\\.[0-9]+", pinned))
        return pinned;
    if (!img_text_matches("[0-9]+\\.[0-9]+", theirs))
        return OLDEST_API;
    return img_version_compare(theirs, NEWEST_API) < 0 ? theirs : NEWEST_API;
}

ImgEngine *img_engine_connect(ImgTask *task, const ImgEndpoint *endpoint, GError **error)
{
    const char *host = endpoint->host;
    g_autoptr(ImgEngine) engine = img_new(ImgEngine, .once = img_once_new());
    if (!open_transport(engine, host, endpoint->cert_path, error))
        return NULL;
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgResponse) ping = img_engine_open(
        engine, task, &(ImgRequest){.url = "/_ping", .stall_limit = PING_LIMIT_S}, &cause);
    if (img_error_is(cause, IMG_ERROR_CANCELLED))
        return img_pass_on_null(error, cause);
    if (!ping)
        return img_fail_null(error, IMG_ERROR_TRANSIENT,
                             "cannot reach the Docker engine at %s (%s); start it, join its group, "
                             "or set DOCKER_HOST",
                             host, cause->message);
    const char *api = choose_api(img_response_header(ping, "api-version"));
    if (img_version_compare(api, OLDEST_API) < 0)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                             "the engine at %s speaks API %s; " OLDEST_API
                             " (Docker 19.03) or newer is needed",
                             host, api);
    engine->about = (ImgEngineAbout){g_strdup(host), g_strdup(api),
                                     img_response_header(ping, "libpod-api-version") != NULL,
                                     strstr(host, "unix://") != NULL};
    return g_steal_pointer(&engine);
}

void img_engine_free(ImgEngine *engine)
{
    if (!engine)
        return;
    img_once_free(engine->once);
    img_http_free(engine->http);
    g_free(engine->about.host);
    g_free(engine->about.api);
    g_free(engine->url);
    g_free(engine);
}

const ImgEngineAbout *img_engine_about(const ImgEngine *engine)
{
    return &engine->about;
}

/* A time between the question and its answer shows no difference. */
static gint64 measure_clock(const char *said, gint64 asked_at)
{
    g_autoptr(GDateTime) time = said ? g_date_time_new_from_iso8601(said, NULL) : NULL;
    if (!time)
        return 0;
    gint64 theirs = g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time);
    gint64 now = g_get_real_time();
    return theirs >= asked_at && theirs <= now ? 0 : theirs - now;
}

static gpointer ask_info(ImgTask *task, void *engine, GError **error)
{
    gint64 asked_at = g_get_real_time();
    g_autoptr(json_t) said = img_engine_call(engine, task, "GET", NULL, error, "/info");
    if (!said)
        return NULL;
    ImgEngineInfo *info =
        img_new(ImgEngineInfo, img_json_dup(said, "ServerVersion"),
                img_json_dup(said, "Architecture"), img_json_dup(said, "DockerRootDir"),
                .containerd_address = img_json_dup(said, "Containerd", "Address"));
    info->clock_ahead = measure_clock(img_json_text(said, "SystemTime"), asked_at);
    img_json_each (json_object_get(said, "DriverStatus"), pair)
        info->uses_containerd |= img_json_has(pair, "io.containerd.snapshotter.v1");
    return info;
}

static void info_free(gpointer data)
{
    ImgEngineInfo *info = data;
    g_free(info->version);
    g_free(info->architecture);
    g_free(info->root);
    g_free(info->containerd_address);
    g_free(info);
}

const ImgEngineInfo *img_engine_info(ImgEngine *engine, ImgTask *task, GError **error)
{
    return img_once(engine->once, "info", task, ask_info, engine, info_free, error);
}

gboolean img_engine_reads_zstd(ImgEngine *engine, ImgTask *task)
{
    const ImgEngineInfo *info = img_engine_info(engine, task, NULL);
    if (engine->about.podman)
        return TRUE;
    return info && img_version_compare(img_text_or(info->version, "0"), FIRST_WITH_ZSTD) >= 0;
}

/* What the engine was doing is lost with the connection, so trying again is the caller's choice. */
static void note_lost(GError **error)
{
    if (!error || !img_error_is(*error, IMG_ERROR_TRANSIENT))
        return;
    (*error)->code = IMG_ERROR_UNAVAILABLE;
    g_prefix_error(error, "no answer from the engine: ");
}

gint64 img_engine_patience(gint64 seconds)
{
    return img_units_seconds(g_getenv("IMGCTL_PATIENCE_S"), seconds);
}

static gboolean answers_ping(ImgTask *task, void *engine)
{
    g_autoptr(ImgResponse) ping =
        img_engine_open(engine, task, &(ImgRequest){.url = "/_ping"}, NULL);
    return ping != NULL;
}

void img_engine_bear_silence(ImgEngine *engine, ImgRequest *request)
{
    request->stall_limit = (int)img_engine_patience(WATCH_S);
    request->is_alive = answers_ping;
    request->is_alive_data = engine;
}

ImgRequest img_engine_tar_request(const char *method, const char *url, ImgStream tar)
{
    return (ImgRequest){
        method, url, {"Content-Type: application/x-tar"}, .stream = tar, .length = -1};
}

ImgResponse *img_engine_open(ImgEngine *engine, ImgTask *task, const ImgRequest *request,
                             GError **error)
{
    const char *api = engine->about.api;
    g_autofree char *url =
        g_strconcat(engine->url, api ? "/v" : "", api ? api : "", request->url, NULL);
    ImgRequest addressed = *request;
    addressed.url = url;
    if (!addressed.stall_limit)
        addressed.stall_limit = SILENT_WATCHES * (int)img_engine_patience(WATCH_S);
    g_autoptr(ImgResponse) response = img_http_start(engine->http, task, &addressed, error);
    if (!response) {
        note_lost(error);
        return NULL;
    }
    int status = img_response_status(response);
    if (status / 100 == 2 || status == 304)
        return g_steal_pointer(&response);
    g_autoptr(json_t) answer = img_response_json(response, MESSAGE_LIMIT, NULL);
    g_autofree char *bare = g_strdup_printf("the engine answered %d to %.*s", status,
                                            (int)strcspn(request->url, "?"), request->url);
    img_fault_report(error, status == 404 ? IMG_ERROR_NOT_FOUND : IMG_ERROR_FAILED,
                     img_text_or(img_json_text(answer, "message"), bare));
    return NULL;
}

json_t *img_engine_call(ImgEngine *engine, ImgTask *task, const char *method, const json_t *body,
                        GError **error, const char *path_format, ...)
{
    va_list args;
    va_start(args, path_format);
    g_autofree char *path = g_strdup_vprintf(path_format, args);
    va_end(args);
    g_autoptr(GBytes) sent = img_json_bytes(body);
    ImgRequest request = {
        method, path, {sent ? "Content-Type: application/json" : NULL}, .body = sent};
    g_autoptr(ImgResponse) response = img_engine_open(engine, task, &request, error);
    if (!response)
        return NULL;
    g_autoptr(GBytes) answer = img_response_body(response, ANSWER_LIMIT, error);
    if (!answer) {
        note_lost(error);
        return NULL;
    }
    if (g_bytes_get_size(answer) <= strlen("\n")) /* Podman's way to say nothing. */
        return json_object();
    return img_json_parse(answer, "the engine's answer", IMG_ERROR_UNAVAILABLE, error);
}

ImgTunnel *img_engine_upgrade(ImgEngine *engine, ImgTask *task, const char *path,
                              const ImgList *headers, GError **error)
{
    g_autofree char *url = g_strconcat(engine->url, "/v", engine->about.api, path, NULL);
    return img_tunnel_open(engine->http, task, url, headers, error);
}

static gssize read_response(void *response, void *buffer, gsize size, GError **error)
{
    gssize count = img_response_read(response, buffer, size, error);
    note_lost(error);
    return count;
}

ImgStream img_engine_stream(ImgResponse *response)
{
    return (ImgStream){read_response, response};
}

gboolean img_engine_drain(ImgResponse *response, ImgFeedFunc feed, void *data, GError **error)
{
    char buffer[16384];
    gssize count = 0;
    while ((count = img_response_read(response, buffer, sizeof buffer, error)) > 0)
        feed(buffer, count, data);
    note_lost(error);
    return count == 0;
}

typedef struct {
    ImgMessageFunc take;
    void *data;
    GError *error;
} Follower;

static void take_line(const char *line, void *data)
{
    Follower *follower = data;
    if (follower->error || !line[strspn(line, " \t\r")])
        return;
    g_autoptr(json_t) message = json_loads(line, JSON_ALLOW_NUL, NULL);
    const char *failure = img_text_or(img_json_text(message, "errorDetail", "message"),
                                      img_json_text(message, "error"));
    if (!message)
        g_set_error(&follower->error, IMG_ERROR, IMG_ERROR_UNAVAILABLE,
                    "the engine sent a message that is not JSON: %.100s", line);
    else if (img_text_or(failure, NULL))
        img_fault_report(&follower->error, IMG_ERROR_FAILED, failure);
    else if (follower->take)
        follower->take(message, follower->data);
}

static void feed_lines(const char *bytes, gsize size, void *lines)
{
    img_lines_feed(lines, bytes, size);
}

gboolean img_engine_follow(ImgEngine *engine, ImgTask *task, const ImgRequest *request,
                           ImgMessageFunc take, void *data, GError **error)
{
    g_autoptr(ImgResponse) response = img_engine_open(engine, task, request, error);
    if (!response)
        return FALSE;
    Follower follower = {.take = take, .data = data};
    ImgLines lines = {take_line, &follower, .limit = MESSAGE_LIMIT};
    g_autoptr(GError) broken = NULL;
    img_engine_drain(response, feed_lines, &lines, &broken);
    if (broken && !follower.error)
        follower.error = g_steal_pointer(&broken);
    img_lines_finish(&lines);
    if (follower.error)
        return img_pass_on(error, follower.error);
    return TRUE;
}
