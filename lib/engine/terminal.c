#include "engine/terminal.h"

#include "engine/frames.h"
#include "engine/lifecycle.h"
#include "engine/wire.h"

typedef struct {
    ImgEngine *engine;
    ImgTask *task;
    const char *id;
    const ImgTerminal *terminal;
    ImgWindow window;
    ImgFrames frames;
} Attachment;

static void follow_window(Attachment *attachment)
{
    ImgWindow now = attachment->terminal->window();
    if (now.rows == attachment->window.rows && now.columns == attachment->window.columns)
        return;
    attachment->window = now;
    json_decref(img_engine_call(attachment->engine, attachment->task, "POST", NULL, NULL,
                                "/containers/%s/resize?h=%u&w=%u", attachment->id, now.rows,
                                now.columns));
}

/* A terminal's output is not in frames. */
static void take(const char *bytes, gsize size, void *data)
{
    Attachment *attachment = data;
    if (!attachment->terminal->window) {
        img_frames_feed(bytes, size, &attachment->frames);
        return;
    }
    follow_window(attachment);
    attachment->terminal->show(FALSE, bytes, size);
}

static int attend(Attachment *attachment, const ImgContainer *container, GError **error)
{
    ImgEngine *engine = attachment->engine;
    ImgTask *task = attachment->task;
    if (!img_container_upload(engine, task, attachment->id, container, error))
        return -1;
    g_autofree char *path =
        g_strdup_printf("/containers/%s/attach?stream=1&stdin=1&stdout=1&stderr=1", attachment->id);
    g_autoptr(ImgList) headers = img_list_of("Upgrade: tcp");
    g_autoptr(ImgTunnel) tunnel = img_engine_upgrade(engine, task, path, headers, error);
    if (!tunnel || !img_container_start(engine, task, attachment->id, error))
        return -1;
    if (!img_tunnel_relay(tunnel, task, attachment->terminal->input, take, attachment, error))
        return -1;
    return img_container_await(engine, task, attachment->id, error);
}

int img_terminal_run(ImgEngine *engine, ImgTask *task, const ImgContainer *container,
                     const char *network, const ImgTerminal *terminal, GError **error)
{
    g_autoptr(json_t) body = img_container_describe(container);
    json_object_update_new(body, json_pack("{sb sb sb sb sb sb}", "Tty", terminal->window != NULL,
                                           "OpenStdin", TRUE, "StdinOnce", TRUE, "AttachStdin",
                                           TRUE, "AttachStdout", TRUE, "AttachStderr", TRUE));
    json_t *host = json_object_get(body, "HostConfig");
    json_object_set_new(host, "LogConfig", json_pack("{ss}", "Type", "none"));
    if (network)
        img_json_set(host, "NetworkMode", network);
    g_autofree char *id = img_container_create(engine, body, error);
    if (!id)
        return -1;
    Attachment attachment = {engine, task, id, terminal, .frames.take_bytes = terminal->show};
    int exit_code = attend(&attachment, container, error);
    img_container_remove(engine, id);
    return exit_code;
}
