#include "commands/call.h"

#include "commands/reproduce.h"
#include "commands/result.h"
#include "core/text.h"
#include "spec/platforms.h"

static ImgWorkspace *open_workspace(const ImgCommand *command, const ImgSite *site, GError **error)
{
    if (command->rev)
        return img_workspace_open_revision(site->home, command->rev, error);
    ImgWorkspace *workspace = img_workspace_open(site->home, site->copy, error);
    /* A copy knows nothing of git. */
    if (workspace && site->copy)
        img_text_assign(&workspace->commit, command->commit);
    return workspace;
}

ImgCommandCall *img_call_new(const ImgCommand *command, const ImgSite *site, ImgTask *task,
                             GError **error)
{
    g_autoptr(ImgCommandCall) call = img_new(ImgCommandCall, command, task,
                                             .result = json_pack("{si}", "status", IMG_STATUS_OK));
    if (IMG_VERBS[command->verb].kind == IMG_KIND_NO_WORKSPACE)
        return g_steal_pointer(&call);

    const ImgWorkspace *workspace = site->workspace;
    if (!workspace)
        workspace = call->opened = open_workspace(command, site, error);
    if (!workspace)
        return NULL;
    call->platforms =
        img_platforms_read(command->verb == IMG_VERB_SYNC ? NULL : command->platform, error);
    if (!call->platforms)
        return NULL;
    call->lock = img_lock_load(workspace->root, error);
    if (!call->lock)
        return NULL;

    call->inputs = (ImgPlanInputs){
        workspace,
        img_inputs_start_run(command->submitted, command->stale_because != NULL,
                             command->stale_since),
        call->lock, .platforms = call->platforms, .rebuild = command->rebuild || command->no_cache};
    call->inputs.run.at_revision = command->rev != NULL;
    call->hosts = img_hosts_new(
        workspace, &(ImgHostsOptions){command->gpu, command->jobs, call->inputs.run.stamp,
                                      site->shared, command->machine, command->gpu_pod,
                                      command->verb == IMG_VERB_BUILD && command->candidate});
    return g_steal_pointer(&call);
}

void img_call_free(ImgCommandCall *call)
{
    img_hosts_free(call->hosts);
    img_map_free(call->lock);
    img_array_free(call->platforms);
    img_workspace_free(call->opened);
    json_decref(call->result);
    g_free(call);
}

ImgList *img_call_names(const ImgCommandCall *call, GError **error)
{
    return img_catalog_select(call->inputs.workspace->catalog, call->command->arguments, error);
}

/* For long work, which may have run in a job or on another machine. A wrong command says what to
 * change instead. */
static void add_reproduce(json_t *result, const ImgCommand *command)
{
    gint64 status = img_json_int(result, "status");
    gboolean is_long =
        command->verb == IMG_VERB_UPDATE ||
        (IMG_VERBS[command->verb].kind == IMG_KIND_JOB && command->verb != IMG_VERB_NIGHTLY);
    if (!is_long || (status != IMG_STATUS_FAILED && status != IMG_STATUS_UNAVAILABLE) ||
        json_object_get(result, "reproduce") ||
        json_array_size(json_object_get(result, "failures")) > 0)
        return;
    g_autofree char *line = img_reproduce_command(command);
    img_json_set(result, "reproduce", line);
}

json_t *img_call_run(ImgHandler handler, const ImgCommand *command, const ImgSite *site,
                     ImgTask *task)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ImgCommandCall) call = img_call_new(command, site, task, &error);
    if (!call)
        return img_result_of_error(error);
    if (!handler(call, &error))
        img_result_set_error(call->result, error);
    add_reproduce(call->result, command);
    return json_incref(call->result);
}
