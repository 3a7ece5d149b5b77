#include "prove/shell.h"

#include "core/text.h"
#include "hosts/emulation.h"
#include "make/supplied.h"
#include "prove/shellimage.h"
#include "verify/batch.h"
#include "verify/probe.h"
#include "verify/variables.h"

/* Last on PATH, so that it hides nothing. */
#define FOLDER IMG_CHECKS_FOLDER "/shell"
#define PROBE "/" IMG_CHECKS_FOLDER "/imgprobe"

struct ImgShell {
    ImgHosts *hosts;
    const ImgShellRequest *request;
    ImgShellImage image;
    ImgEngine *engine;
    ImgMap *environment;
    ImgFileSet *files;
    const ImgGpuAccess *gpu;
};

void img_shell_free(ImgShell *shell)
{
    img_shell_image_clear(&shell->image);
    img_map_free(shell->environment);
    img_fileset_free(shell->files);
    g_free(shell);
}

static void offer_again(const ImgShell *shell, const char *script)
{
    g_autofree char *whole = g_strconcat("#!/bin/sh\n", script, NULL);
    img_fileset_add_script(shell->files, FOLDER "/again", whole);
    img_map_set(shell->environment, "IMGCTL_AGAIN", "/" FOLDER);
}

static gboolean is_emulated(const ImgShell *shell, ImgTask *task)
{
    return img_emulation_is_needed(shell->engine, task,
                                   img_probe_arch(shell->image.local->architecture));
}

static GBytes *choose_probe(const ImgShell *shell, ImgTask *task, GError **error)
{
    if (is_emulated(shell, task))
        return img_probe_for_image(shell->engine, task,
                                   img_probe_arch(shell->image.local->architecture), error);
    return img_probe_for_engine(shell->engine, task, error);
}

static void furnish_for_step(ImgShell *shell, ImgTask *task, GBytes *probe)
{
    const ImgCut *step = shell->image.failed_step->cut;
    shell->environment = img_supplied_proxies();
    shell->files = img_fileset_new();
    img_fileset_add_program(shell->files, IMG_CHECKS_FOLDER "/imgprobe", probe);
    img_list_each (step->folders, folder) {
        g_autofree char *plain = g_canonicalize_filename(folder, "/");
        if (plain[1])
            img_fileset_add_scratch(shell->files, plain + 1);
    }
    img_task_say(task, IMG_EVENT_NOTE, "%s", shell->image.failed_step->failure);
    img_task_say(task, IMG_EVENT_NOTE, "this is the state just before that step:\n%s",
                 step->instruction);
    if (step->lacks_secrets)
        img_task_say(task, IMG_EVENT_NOTE, "its secrets are not mounted here");
    if (!step->script)
        return;
    offer_again(shell, step->script);
    img_task_say(task, IMG_EVENT_NOTE, "`again` runs it");
}

static gboolean attach_gpu(ImgShell *shell, ImgTask *task, GError **error)
{
    const ImgShellImage *image = &shell->image;
    const ImgGpuAccess *gpu =
        img_hosts_gpu(shell->hosts, task, image->role, image->platform, image->spec, error);
    if (!gpu)
        return FALSE;
    if (gpu->why_not && shell->hosts->gpu_policy == IMG_GPU_REQUIRED && shell->hosts->options.gpu)
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "a GPU is required, and none can be attached (%s)", gpu->why_not);
    shell->gpu = gpu->why_not ? NULL : gpu;
    return TRUE;
}

static const ImgCheck *find_check(const GPtrArray *checks, const char *id, GError **error)
{
    const ImgCheck *check = img_suite_find(checks, id);
    if (check)
        return check;
    g_autoptr(ImgList) ids = img_list_new();
    img_foreach (const ImgCheck *, each, checks)
        img_list_add(ids, each->id);
    g_autofree char *all = img_list_join(ids, ", ");
    return img_fail_null(error, IMG_ERROR_INVALID, "this image has no check named '%s'; it has %s",
                         id, all);
}

/* A check that needs no GPU was given none. */
static gboolean furnish_for_checks(ImgShell *shell, ImgTask *task, GBytes *probe, GError **error)
{
    static const ImgCheck none = {.id = "shell"};
    const ImgWorkspace *workspace = shell->hosts->workspace;
    const ImgShellImage *image = &shell->image;
    g_autoptr(GPtrArray) checks = img_suite_list(workspace, image->spec, error);
    if (!checks)
        return FALSE;
    const char *id = shell->request->check;
    const ImgCheck *check = id ? find_check(checks, id, error) : &none;
    if (!check || ((!id || check->gpu) && !attach_gpu(shell, task, error)))
        return FALSE;
    shell->files = img_suite_files(workspace, check, probe, error);
    if (!shell->files)
        return FALSE;

    g_autoptr(ImgMap) variables = img_variables_make(workspace, image->spec, image->local, 1);
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    ImgCheckRun run = {.check = check};
    g_ptr_array_add(runs, &run);
    ImgVerify verify = {.image = image->local, .is_emulated = is_emulated(shell, task)};
    ImgBatch batch = {&verify, probe, variables, shell->gpu, runs};
    shell->environment = img_batch_environment(&batch);
    img_task_say(task, IMG_EVENT_NOTE, "this is %s, with %s GPU and %s network", image->origin,
                 shell->gpu ? "the" : "no", shell->request->online ? "a" : "no");
    if (!id)
        return TRUE;

    const char *runner = img_fileset_text(workspace->files, "images/checks/again.sh", error);
    if (!runner)
        return FALSE;
    g_autoptr(ImgList) command = img_batch_command(&batch);
    g_ptr_array_remove_index(command, 0);
    g_autofree char *words = img_list_for_shell(command);
    g_autofree char *script = g_strconcat("set -- ", words, "\n", runner, NULL);
    offer_again(shell, script);
    img_task_say(task, IMG_EVENT_NOTE, "`again` runs the check '%s'", id);
    return TRUE;
}

static gboolean furnish(ImgShell *shell, ImgTask *task, GError **error)
{
    shell->engine =
        img_hosts_engine(shell->hosts, task, shell->image.role, shell->image.platform, error);
    if (!shell->engine ||
        !img_emulation_try(shell->hosts, shell->engine, task, shell->image.local, error))
        return FALSE;
    g_autoptr(GBytes) probe = choose_probe(shell, task, error);
    if (!probe)
        return FALSE;
    if (!shell->image.failed_step)
        return furnish_for_checks(shell, task, probe, error);
    furnish_for_step(shell, task, probe);
    return TRUE;
}

ImgShell *img_shell_prepare(ImgHosts *hosts, ImgTask *parent, const ImgPlanInputs *inputs,
                            const ImgShellRequest *request, GError **error)
{
    g_autoptr(ImgShell) shell = g_new(ImgShell, 1);
    *shell = (ImgShell){hosts, .request = request};
    g_autoptr(ImgTask) task = img_task_child(parent, request->image, 0);
    gboolean is_ready = img_shell_image_find(hosts, task, inputs, request, &shell->image, error) &&
                        furnish(shell, task, error);
    img_task_say(task, IMG_EVENT_DONE, is_ready ? "ready" : "stopped");
    return is_ready ? g_steal_pointer(&shell) : NULL;
}

int img_shell_run(const ImgShell *shell, ImgTask *task, const ImgTerminal *terminal, GError **error)
{
    const ImgShellRequest *request = shell->request;
    gboolean is_step = shell->image.failed_step != NULL;
    g_autoptr(ImgList) command = img_list_of(PROBE, "shell", is_step ? "plain" : "started");
    img_list_extend(command, request->command);
    g_autoptr(ImgMap) environment = img_map_copy(shell->environment);
    img_map_set(environment, "TERM", terminal->window ? "xterm" : NULL);
    ImgContainer container = {.image = shell->image.local->id,
                              .owner = shell->hosts->owner,
                              .command = command,
                              .environment = environment,
                              .devices = shell->gpu ? &shell->gpu->devices : NULL,
                              .user = request->user,
                              .files = shell->files};
    const char *network = img_text_or(shell->hosts->workspace->settings->build.network, "");
    return img_terminal_run(shell->engine, task, &container,
                            is_step || request->online ? network : NULL, terminal, error);
}
