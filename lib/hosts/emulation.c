#include "hosts/emulation.h"

#include "core/text.h"
#include "engine/container.h"
#include "engine/fault.h"
#include "verify/probe.h"

gboolean img_emulation_is_needed(ImgEngine *engine, ImgTask *task, const char *arch)
{
    const ImgEngineInfo *info =
        img_text_or(arch, NULL) ? img_engine_info(engine, task, NULL) : NULL;
    return info && info->architecture && !img_text_is(img_probe_arch(info->architecture), arch);
}

typedef struct {
    ImgHosts *hosts;
    ImgEngine *engine;
    const ImgLocalImage *image;
    gboolean is_foreign;
} Trial;

static void take_line(const char *line, void *data)
{
    ((Trial *)data)->is_foreign |= img_fault_is(IMG_FAULT_FOREIGN_PROGRAM, line);
}

/* An image that has no shell proves nothing either way. */
static gpointer run_shell(ImgTask *task, void *data, GError **error)
{
    Trial *trial = data;
    g_autoptr(ImgList) command = img_list_of("/bin/sh", "-c", ":");
    ImgContainer container = {trial->image->id, trial->hosts->owner,      command,
                              .user = "0:0",    .take_output = take_line, .take_errors = take_line,
                              .data = trial};
    g_autoptr(GError) cause = NULL;
    if (img_container_run(trial->engine, task, &container, &cause) < 0)
        take_line(cause->message, trial);
    if (!trial->is_foreign)
        return img_task_check(task, error) ? IMG_ONCE_YES : NULL;
    return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                         "the engine at %s cannot run linux/%s. Name one that can under `engines`, "
                         "or install QEMU on its "
                         "machine, as Debian's qemu-user-static does",
                         img_engine_about(trial->engine)->host, trial->image->architecture);
}

gboolean img_emulation_try(ImgHosts *hosts, ImgEngine *engine, ImgTask *task,
                           const ImgLocalImage *image, GError **error)
{
    if (!img_emulation_is_needed(engine, task, img_probe_arch(image->architecture)))
        return TRUE;
    g_autofree char *key =
        g_strjoin(" ", "emulation", img_engine_about(engine)->host, image->id, NULL);
    return img_once(hosts->once, key, task, run_shell, &(Trial){hosts, engine, image, FALSE}, NULL,
                    error) != NULL;
}
