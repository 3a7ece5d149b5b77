#include "service/remote.h"

#include "core/text.h"
#include "http/http.h"
#include "service/api.h"
#include "service/event.h"
#include "service/socket.h"

#include <unistd.h>

enum {
    ANSWER_LIMIT = 256 << 20,
    LINE_LIMIT = 1 << 20,
    GREETING_LIMIT_S = 5,
    ANSWER_LIMIT_S = 120,
    RESTART_LIMIT_S = 60
};

struct ImgRemote {
    ImgHttp *http; /* Or, with no daemon, its history. */
    ImgService *history;
    int folder_fd;
    gboolean like_us;
};

void img_remote_free(ImgRemote *remote)
{
    if (!remote)
        return;
    img_http_free(remote->http);
    img_service_free(remote->history);
    if (remote->folder_fd >= 0)
        close(remote->folder_fd);
    g_free(remote);
}

static ImgRemote *try_socket(const char *path, const char *home, ImgTask *parent)
{
    if (!path || !g_file_test(path, G_FILE_TEST_EXISTS))
        return NULL;
    g_autoptr(ImgRemote) remote = g_new0(ImgRemote, 1);
    g_autofree char *name = img_socket_short_name(path, &remote->folder_fd);
    remote->http = img_http_new(&(ImgHttpOptions){.unix_socket = name});
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, GREETING_LIMIT_S);
    g_autoptr(json_t) theirs = img_remote_call(remote, task, "GET", "/v1/about", NULL, NULL),
                      ours = img_api_identity(home);
    json_object_del(theirs, "version");
    remote->like_us = json_equal(theirs, ours) && !g_getenv("DOCKER_AUTH_CONFIG");
    return img_json_is(theirs, "workspace", home) ? g_steal_pointer(&remote) : NULL;
}

ImgRemote *img_remote_find(const char *home, ImgTask *task)
{
    g_autofree char *usual = home ? img_service_default_socket(home) : NULL;
    const char *paths[] = {g_getenv("IMGD_SOCKET"), usual, "/run/imgd/imgd.sock"};
    ImgRemote *remote = NULL;
    for (gsize i = 0; home && !remote && i < G_N_ELEMENTS(paths); i++)
        remote = try_socket(paths[i], home, task);
    return remote;
}

ImgRemote *img_remote_open(const char *home, ImgTask *task, GError **error)
{
    ImgRemote *remote = img_remote_find(home, task);
    if (remote)
        return remote;
    ImgService *history = img_service_open_history(home, error);
    if (!history)
        return NULL;
    return img_new(ImgRemote, .history = history, .folder_fd = -1);
}

gboolean img_remote_is_like_us(const ImgRemote *remote)
{
    return remote->like_us;
}

static gboolean accepted(int status, const json_t *answer, GError **error)
{
    if (status / 100 != 2)
        return img_fail(error, status >= 500 ? IMG_ERROR_UNAVAILABLE : IMG_ERROR_INVALID, "%s",
                        img_text_or(img_json_text(answer, "error"), "imgd refused"));
    return TRUE;
}

static ImgApiAnswer ask_history(ImgRemote *remote, const char *method, const char *path)
{
    if (!img_text_is(method, "GET"))
        return img_api_refuse(503, "no imgd serves this workspace; start one with 'imgd'");
    g_auto(GStrv) parts = img_text_capture("([^?]*)(?:\\?(\\w+)=(\\w*).*)?", path);
    g_autoptr(ImgMap) query = img_map_new();
    img_map_set(query, parts[1], parts[2]);
    g_autofree char *plain = g_uri_unescape_string(parts[0], NULL);
    return img_api_handle(remote->history, NULL, &(ImgApiRequest){method, plain, .query = query});
}

static ImgResponse *open_path(ImgRemote *remote, ImgTask *task, ImgRequest request, GError **error)
{
    g_autofree char *url = g_strconcat("http://imgd", request.url, NULL);
    request.url = url;
    g_autoptr(ImgResponse) response = img_http_start(remote->http, task, &request, error);
    if (!response && error && img_error_is(*error, IMG_ERROR_TRANSIENT))
        g_prefix_error(error, "imgd does not answer: ");
    int status = response ? img_response_status(response) : 200;
    g_autoptr(json_t) refusal =
        status / 100 != 2 ? img_response_json(response, ANSWER_LIMIT, NULL) : NULL;
    return accepted(status, refusal, error) ? g_steal_pointer(&response) : NULL;
}

json_t *img_remote_call(ImgRemote *remote, ImgTask *task, const char *method, const char *path,
                        const json_t *body, GError **error)
{
    if (remote->history) {
        g_auto(ImgApiAnswer) answer = ask_history(remote, method, path);
        return accepted(answer.status, answer.json, error) ? json_incref(answer.json) : NULL;
    }
    g_autoptr(GBytes) bytes = img_json_bytes(body);
    g_autoptr(ImgResponse) response = open_path(
        remote, task,
        (ImgRequest){
            method, path, {"Content-Type: application/json"}, bytes, .stall_limit = ANSWER_LIMIT_S},
        error);
    if (!response)
        return NULL;
    return img_response_json(response, ANSWER_LIMIT, error);
}

static gboolean read_history(ImgRemote *remote, const char *path, ImgLines *lines, GError **error)
{
    g_auto(ImgApiAnswer) answer = ask_history(remote, "GET", path);
    g_autoptr(GMappedFile) file = answer.file ? g_mapped_file_new(answer.file, FALSE, NULL) : NULL;
    if (file)
        img_lines_feed(lines, g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    return accepted(answer.status, answer.json, error);
}

gboolean img_remote_read(ImgRemote *remote, ImgTask *task, gint64 job, const char *which,
                         gboolean follow, ImgLineFunc take, void *data, GError **error)
{
    g_auto(ImgLines) lines = {take, data, .limit = LINE_LIMIT};
    g_autoptr(GError) cause = NULL;
    gint64 offset = 0, last_heard = g_get_monotonic_time();
    do {
        g_clear_error(&cause);
        g_autofree char *path = g_strdup_printf("/v1/jobs/%" G_GINT64_FORMAT
                                                "/%s?offset=%" G_GINT64_FORMAT "&follow=%d",
                                                job, which, offset, follow);
        if (remote->history)
            return read_history(remote, path, &lines, error);
        g_autoptr(ImgResponse) response =
            open_path(remote, task, (ImgRequest){.url = path}, &cause);
        char buffer[8192];
        for (gssize count;
             response && (count = img_response_read(response, buffer, sizeof buffer, &cause)) > 0;
             offset += count)
            img_lines_feed(&lines, buffer, count);
        if (response)
            last_heard = g_get_monotonic_time();
    } while (img_error_is(cause, IMG_ERROR_TRANSIENT) &&
             (g_get_monotonic_time() - last_heard) / G_USEC_PER_SEC < RESTART_LIMIT_S &&
             img_task_sleep(task, 0.2, NULL));
    if (!img_task_check(task, error))
        return FALSE;
    if (img_error_is(cause, IMG_ERROR_TRANSIENT))
        img_error_append(&cause, "; job %" G_GINT64_FORMAT " goes on when it is started again",
                         job);
    if (cause)
        return img_pass_on(error, cause);
    return TRUE;
}

static void ignore_line(G_GNUC_UNUSED const char *line, G_GNUC_UNUSED void *data) {}

json_t *img_remote_await(ImgRemote *remote, ImgTask *task, gint64 job, GError **error)
{
    g_autofree char *path = g_strdup_printf("/v1/jobs/%" G_GINT64_FORMAT, job),
                    *release = g_strconcat(path, "/release", NULL);
    g_autoptr(GError) cause = NULL;
    img_remote_read(remote, task, job, "events", TRUE, img_event_replay, task, &cause);
    g_autoptr(ImgTask) afterwards = img_task_child(NULL, NULL, ANSWER_LIMIT_S);
    if (img_error_is(cause, IMG_ERROR_CANCELLED)) {
        g_autoptr(json_t) released =
            img_remote_call(remote, afterwards, "POST", release, NULL, NULL);
        if (img_json_int(released, "wanted") > 0)
            img_error_append(&cause, "; job %" G_GINT64_FORMAT " goes on, since others want it too",
                             job);
        else if (released &&
                 img_remote_read(remote, afterwards, job, "log", TRUE, ignore_line, NULL, NULL))
            g_clear_error(&cause);
    }
    if (cause)
        return img_pass_on_null(error, cause);
    g_autoptr(json_t) ended = img_remote_call(remote, afterwards, "GET", path, NULL, error);
    if (ended && !json_is_object(json_object_get(ended, "result")))
        return img_fail_null(error, IMG_ERROR_CANCELLED, "cancelled");
    return json_incref(json_object_get(ended, "result"));
}
