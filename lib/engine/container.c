#include "engine/container.h"

#include "core/text.h"
#include "engine/fault.h"
#include "engine/frames.h"
#include "engine/lifecycle.h"
#include "engine/wire.h"
#include "files/tar.h"
#include "http/url.h"

enum { CLEANUP_LIMIT_S = 30, CREATE_LIMIT_S = 300, REMOVE_TRIES = 5, WATCH_S = 15 };

static json_t *write_request(const ImgDevices *devices)
{
    json_t *request = json_pack("{ss}", "Driver", devices->driver);
    /* The engine refuses a request that has both a count and ids. */
    if (devices->device)
        json_object_set_new(request, "DeviceIDs", json_pack("[s]", devices->device));
    else
        json_object_set_new(request, "Count", json_integer(-1));
    if (!*devices->driver)
        json_object_set_new(request, "Capabilities", json_pack("[[s]]", "gpu"));
    return request;
}

static void add_devices(json_t *host, const ImgDevices *devices)
{
    img_list_each (devices->nodes, path)
        json_array_append_new(img_json_ensure(host, "Devices", json_array),
                              json_pack("{ss ss ss}", "PathOnHost", path, "PathInContainer", path,
                                        "CgroupPermissions", "rwm"));
    if (devices->binds)
        json_object_set_new(host, "Binds", img_json_from_list(devices->binds));
    if (img_count(devices->groups) > 0)
        json_object_set_new(host, "GroupAdd", img_json_from_list(devices->groups));
    if (devices->driver)
        json_object_set_new(host, "DeviceRequests", json_pack("[o]", write_request(devices)));
}

json_t *img_container_describe(const ImgContainer *container)
{
    g_autoptr(ImgList) environment = img_list_new();
    img_map_each (container->environment, variable)
        img_list_addf(environment, "%s=%s", variable->key, variable->text);
    /* AutoRemove is left off, since it would take the log and the exit code with it. */
    json_t *host = json_pack("{ss s{ss s{ss ss}}}", "NetworkMode", "none", "LogConfig", "Type",
                             "json-file", "Config", "max-size", "8m", "max-file", "2");
    if (container->devices)
        add_devices(host, container->devices);
    json_t *body =
        json_pack("{ss ss* so s[] so s{ss} s{s[s]} so}", "Image", container->image, "User",
                  container->user, "Entrypoint", img_json_from_list(container->command), "Cmd",
                  "Env", img_json_from_list(environment), "Labels", IMG_OWNER_LABEL,
                  container->owner, "Healthcheck", "Test", "NONE", "HostConfig", host);
    if (container->only_writable) {
        json_object_set_new(body, "Volumes", json_pack("{s+{}}", "/", container->only_writable));
        json_object_update_new(host, json_pack("{sb s{ss}}", "ReadonlyRootfs", TRUE, "Tmpfs",
                                               "/tmp", "exec,mode=1777"));
    }
    return body;
}

/* Not cancellable: a container made after we hung up would never be removed. */
char *img_container_create(ImgEngine *engine, const json_t *body, GError **error)
{
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, CREATE_LIMIT_S);
    g_autoptr(json_t) answer =
        img_engine_call(engine, task, "POST", body, error, "/containers/create");
    if (answer && !img_text_matches("[\\w-]+", img_json_text(answer, "Id")))
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                             "the engine made a container without an id");
    return g_strdup(img_json_text(answer, "Id"));
}

static char *create(ImgEngine *engine, const ImgContainer *container, GError **error)
{
    g_autoptr(json_t) body = img_container_describe(container);
    return img_container_create(engine, body, error);
}

/* An engine takes files for a read-only container only into one of its volumes. */
gboolean img_container_upload(ImgEngine *engine, ImgTask *parent, const char *id,
                              const ImgContainer *container, GError **error)
{
    if (!container->files)
        return TRUE;
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, CREATE_LIMIT_S);
    const char *folder = container->only_writable;
    g_autoptr(ImgFileSet) inside = folder ? img_fileset_inside(container->files, folder) : NULL;
    g_autofree char *url =
        g_strdup_printf("/containers/%s/archive?path=/%s", id, folder ? folder : "");
    g_autoptr(ImgTar) tar = img_tar_new(inside ? inside : container->files);
    ImgRequest request = img_engine_tar_request("PUT", url, img_tar_stream(tar));
    g_autoptr(ImgResponse) response = img_engine_open(engine, task, &request, error);
    return response != NULL;
}

static gboolean read_log(ImgEngine *engine, const char *id, const ImgContainer *container,
                         GError **error)
{
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, CLEANUP_LIMIT_S);
    g_autofree char *url = g_strdup_printf("/containers/%s/logs?stdout=1&stderr=1", id);
    g_autoptr(ImgResponse) response =
        img_engine_open(engine, task, &(ImgRequest){.url = url}, error);
    g_auto(ImgFrames) frames =
        img_frames_start(container->take_output, container->take_errors, container->data);
    if (!response)
        return FALSE;
    return img_engine_drain(response, img_frames_feed, &frames, error);
}

/* Whether an engine that has said nothing for a while is still running the container. */
static gboolean is_alive(ImgEngine *engine, ImgTask *parent, const char *id, GError **error)
{
    g_autoptr(ImgTask) task =
        img_task_child(parent, NULL, img_engine_patience(CLEANUP_LIMIT_S * 2));
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) about =
        img_engine_call(engine, task, "GET", NULL, &cause, "/containers/%s/json", id);
    if (img_error_is(cause, IMG_ERROR_TIMEOUT) && img_task_check(parent, NULL))
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "the engine has stopped answering");
    if (!about)
        return img_pass_on(error, cause);
    if (img_json_flag(about, "State", "Paused"))
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "its container was paused");
    return TRUE;
}

/* A long run and a frozen engine are equally silent, so the wait is broken off at times to ask. */
static json_t *await_end(ImgEngine *engine, ImgTask *parent, const char *id, GError **error)
{
    do {
        g_autoptr(ImgTask) task = img_task_child(parent, NULL, img_engine_patience(WATCH_S));
        g_autoptr(GError) cause = NULL;
        json_t *ended =
            img_engine_call(engine, task, "POST", NULL, &cause, "/containers/%s/wait", id);
        if (ended)
            return ended;
        if (!img_error_is(cause, IMG_ERROR_TIMEOUT) || !img_task_check(parent, NULL))
            return img_pass_on_null(error, cause);
    } while (is_alive(engine, parent, id, error));
    return NULL;
}

gboolean img_container_start(ImgEngine *engine, ImgTask *parent, const char *id, GError **error)
{
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, CREATE_LIMIT_S);
    g_autoptr(json_t) started =
        img_engine_call(engine, task, "POST", NULL, error, "/containers/%s/start", id);
    return started != NULL;
}

int img_container_await(ImgEngine *engine, ImgTask *task, const char *id, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) ended = await_end(engine, task, id, &cause);
    if (ended && !json_is_integer(json_object_get(ended, "StatusCode")))
        g_set_error(&cause, IMG_ERROR, IMG_ERROR_UNAVAILABLE, "the engine gave no exit code");
    else if (img_text_or(img_json_text(ended, "Error", "Message"), NULL))
        g_set_error(&cause, IMG_ERROR, IMG_ERROR_UNAVAILABLE, "the engine lost a container: %s",
                    img_json_text(ended, "Error", "Message"));
    if (cause) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return -1;
    }
    return (int)CLAMP(img_json_int(ended, "StatusCode"), -1, 255) & 0xff;
}

static int run_created(ImgEngine *engine, ImgTask *task, const char *id,
                       const ImgContainer *container, GError **error)
{
    if (!img_container_upload(engine, task, id, container, error) ||
        !img_container_start(engine, task, id, error))
        return -1;
    int exit_code = img_container_await(engine, task, id, error);
    if (exit_code >= 0 && container->take_output && !read_log(engine, id, container, error))
        return -1;
    return exit_code;
}

int img_container_run(ImgEngine *engine, ImgTask *task, const ImgContainer *container,
                      GError **error)
{
    if (!img_task_check(task, error))
        return -1;
    g_autofree char *id = create(engine, container, error);
    if (!id)
        return -1;
    int exit_code = run_created(engine, task, id, container, error);
    img_container_remove(engine, id);
    return exit_code;
}

static void keep_complaint(const char *line, void *complaint)
{
    img_lines_keep_tail(complaint, line);
}

static ImgTunnel *open_input(ImgEngine *engine, ImgTask *task, const char *id, GError **error)
{
    g_autofree char *path = g_strdup_printf("/containers/%s/attach?stream=1&stdin=1", id);
    g_autoptr(ImgList) headers = img_list_of("Upgrade: tcp");
    return img_engine_upgrade(engine, task, path, headers, error);
}

/* The output is kept in no log, so it is attached to before the start. Podman then looks for the
 * program already. */
static gboolean stream_created(ImgEngine *engine, ImgTask *task, const char *id,
                               const ImgContainer *container, ImgStreamFunc take, void *data,
                               GError **error)
{
    if (!img_container_upload(engine, task, id, container, error))
        return FALSE;
    g_autofree char *url = g_strdup_printf("/containers/%s/attach?stream=1&stdout=1&stderr=1", id);
    g_autoptr(ImgResponse) response =
        img_engine_open(engine, task, &(ImgRequest){"POST", .url = url}, error);
    if (!response)
        return FALSE;
    const char *text = container->input;
    g_autoptr(ImgTunnel) input = text ? open_input(engine, task, id, error) : NULL;
    if ((text && !input) || !img_container_start(engine, task, id, error))
        return FALSE;
    if (text && !img_tunnel_write(input, task, text, strlen(text), error))
        return FALSE;
    g_autoptr(GString) complaint = g_string_new(NULL);
    ImgFrameReader frames = {img_engine_stream(response),
                             img_frames_start(NULL, keep_complaint, complaint)};
    if (container->take_errors)
        frames.state = img_frames_start(NULL, container->take_errors, container->data);
    gboolean taken = take(img_frames_output(&frames), data, error);
    img_frames_finish(&frames.state);
    if (taken)
        return TRUE;
    if (complaint->len > 0)
        img_error_append(error, ": %s", g_strchomp(complaint->str));
    return FALSE;
}

gboolean img_container_stream(ImgEngine *engine, ImgTask *task, const ImgContainer *container,
                              ImgStreamFunc take, void *data, GError **error)
{
    if (!img_task_check(task, error))
        return FALSE;
    g_autoptr(json_t) body = img_container_describe(container);
    img_json_set(body, "WorkingDir", "/");
    /* An engine that gives every container an init process would add its file. */
    json_object_update_new(json_object_get(body, "HostConfig"),
                           json_pack("{s{ss} sb}", "LogConfig", "Type", "none", "Init", FALSE));
    if (container->input) {
        json_object_update_new(body, json_pack("{sb sb}", "OpenStdin", TRUE, "StdinOnce", TRUE));
        json_object_update_new(json_object_get(body, "HostConfig"),
                               json_pack("{ss sb s{ss}}", "NetworkMode",
                                         img_text_or(container->network, "default"), "AutoRemove",
                                         TRUE, "Tmpfs", "/run/secrets", "mode=700"));
    }
    g_autofree char *id = img_container_create(engine, body, error);
    if (!id)
        return FALSE;
    gboolean done = stream_created(engine, task, id, container, take, data, error);
    img_container_remove(engine, id);
    return done;
}

static gboolean download(ImgEngine *engine, ImgTask *task, const char *id, const char *path,
                         ImgUntarFunc take, void *data, GError **error)
{
    g_autoptr(GString) url = g_string_new(NULL);
    g_string_printf(url, "/containers/%s/archive", id);
    img_url_add(url, "path", path);
    g_autoptr(ImgResponse) response =
        img_engine_open(engine, task, &(ImgRequest){.url = url->str}, error);
    if (!response)
        return FALSE;
    return img_untar_each(img_engine_stream(response), take, data, error);
}

gboolean img_container_read_files(ImgEngine *engine, ImgTask *task, const char *image,
                                  const char *owner, const char *path, ImgUntarFunc take,
                                  void *data, GError **error)
{
    g_autoptr(ImgList) command = img_list_of(IMG_NO_PROGRAM);
    g_autofree char *id = create(engine, &(ImgContainer){image, owner, .command = command}, error);
    if (!id)
        return FALSE;
    gboolean done = download(engine, task, id, path, take, data, error);
    img_container_remove(engine, id);
    return done;
}

void img_container_remove(ImgEngine *engine, const char *id)
{
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, CLEANUP_LIMIT_S);
    int tries_left = REMOVE_TRIES;
    do {
        g_autoptr(GError) cause = NULL;
        json_decref(img_engine_call(engine, task, "DELETE", NULL, &cause,
                                    "/containers/%s?force=1&v=1", id));
        if (!img_error_is(cause, IMG_ERROR_FAILED))
            return;
        /* A refusal may pass: Podman gives one if the container ends just as it is killed. */
        if (!img_fault_is(IMG_FAULT_BEING_REMOVED, cause->message))
            tries_left--;
    } while (tries_left > 0 && img_task_sleep(task, 0.1, NULL));
}

int img_container_remove_owned(ImgEngine *engine, ImgTask *task, const char *owner, GError **error)
{
    g_autoptr(json_t) filters = json_pack("{s[s+]}", "label", IMG_OWNER_LABEL "=", owner);
    g_autofree char *text = img_json_dump(filters);
    g_autoptr(GString) url = g_string_new("/containers/json?all=1");
    img_url_add(url, "filters", text);
    g_autoptr(json_t) found = img_engine_call(engine, task, "GET", NULL, error, "%s", url->str);
    img_json_each (found, container) {
        if (img_text_is(img_json_text(container, "Labels", IMG_OWNER_LABEL), owner))
            img_container_remove(engine, img_text_or(img_json_text(container, "Id"), "none"));
    }
    return found ? (int)json_array_size(found) : -1;
}
