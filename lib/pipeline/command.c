#include "pipeline/command.h"

const char *img_command_argument(const ImgSession *session, gsize index)
{
    return json_string_value(json_array_get(json_object_get(session->request, "arguments"), index));
}

json_t *img_command_names(const ImgSession *session, GError **error)
{
    return img_catalog_select(session->workspace->catalog,
                              json_object_get(session->request, "arguments"), error);
}

void img_command_combine(json_t *result, const json_t *items)
{
    ImgStatus status = (ImgStatus)img_json_int(result, "status");
    img_json_each (items, item)
        status = img_status_combine(status, (ImgStatus)img_json_int(item, "status"));
    json_object_set_new(result, "status", json_integer(status));
}

json_t *img_command_add_failure(json_t *failures, const char *subject, const char *message,
                                json_int_t status)
{
    g_autofree char *headline = g_strndup(message, strcspn(message, "\n"));
    json_t *group = img_json_find(failures, "cause", headline);
    if (!group) {
        group = json_pack("{ss ss ss s[]}", "cause", headline, "detail", message, "fault",
                          status >= IMG_STATUS_UNAVAILABLE ? "host" : "image", "images");
        json_array_append_new(failures, group);
    }
    img_json_add(json_object_get(group, "images"), subject);
    return group;
}

void img_command_warn(ImgTask *task, const ImgSpec *spec)
{
    img_json_each (spec->problems, problem) {
        if (img_json_is(problem, "severity", "warning"))
            img_task_say(task, IMG_EVENT_NOTE, "warning: %s: %s", spec->name,
                         img_json_text(problem, "message"));
    }
}

static ImgWorkspace *open_for(const char *home, const char *copy, const json_t *request,
                              GError **error)
{
    if (img_json_text(request, "rev"))
        return img_workspace_open_revision(home, img_json_text(request, "rev"), error);
    ImgWorkspace *workspace = img_workspace_open(home, copy, error);
    /* A copy knows nothing of git, so the request says what was checked out when it was made. */
    if (workspace && copy) {
        g_free(workspace->commit);
        workspace->commit = g_strdup(img_json_text(request, "commit"));
    }
    return workspace;
}

json_t *img_command_run(ImgCommand command, const char *home, const char *copy,
                        const json_t *request, const ImgShared *shared, ImgTask *task)
{
    json_t *result = json_pack("{si}", "status", IMG_STATUS_OK);
    g_autoptr(GError) error = NULL;
    const ImgWorkspace *given = shared ? shared->workspace : NULL;
    g_autoptr(ImgWorkspace) opened = given ? NULL : open_for(home, copy, request, &error);
    const ImgWorkspace *workspace = given ? given : opened;
    g_autoptr(ImgSession) session =
        workspace ? img_session_new(workspace, request, shared, &error) : NULL;
    if (!session || !command(session, task, result, &error))
        img_json_set_error(result, error);
    return result;
}
