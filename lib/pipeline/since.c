#include "pipeline/since.h"

#include "core/text.h"

/* Returns whether @now is affected. */
static gboolean compare(ImgPlan *now, const ImgPlan *then, gboolean was_listed)
{
    if (now->error)
        return TRUE;
    g_clear_pointer(&now->reason, g_free);
    if (!was_listed || then->error) {
        now->reason = g_strdup("new");
    } else if (!img_text_is(now->recipe->key, then->recipe->key)) {
        g_autofree char *change =
            img_plan_explain_change(then->recipe->inputs, now->recipe->inputs);
        now->reason = g_strdup(img_text_or(change, "recipe changed"));
    } else if (!img_text_is(now->checks, then->checks)) {
        now->action = "test";
        now->reason = g_strdup("checks changed");
    }
    return now->reason != NULL;
}

gboolean img_since_narrow(ImgSession *session, ImgTask *task, const char *revision,
                          GPtrArray *plans, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgWorkspace) workspace =
        img_workspace_open_revision(session->workspace->home, revision, &cause);
    if (img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return TRUE; /* There was no catalog then, so every image is new. */
    if (!workspace)
        return img_pass_on(error, cause);
    g_autoptr(ImgSession) earlier = img_session_new(workspace, session->request, NULL, error);
    if (!earlier)
        return FALSE;
    g_autoptr(json_t) names = json_array();
    for (guint i = 0; i < plans->len; i++)
        img_json_add(names, ((ImgPlan *)plans->pdata[i])->spec->name);
    g_autoptr(GPtrArray) before =
        img_plan_many(earlier, task, names, earlier->lock, IMG_PLAN_RECIPE);
    for (guint i = plans->len; i-- > 0;) {
        const ImgPlan *then = before->pdata[i];
        if (then->error && img_error_status(then->error) != IMG_STATUS_WRONG)
            return img_fail(error, IMG_ERROR_UNAVAILABLE, "at %s: %s", revision,
                            then->error->message);
        gboolean listed_now =
            json_object_get(session->workspace->catalog->entries, then->spec->name) != NULL;
        if (!compare(plans->pdata[i], then,
                     !listed_now || json_object_get(workspace->catalog->entries, then->spec->name)))
            g_ptr_array_remove_index(plans, i);
    }
    return TRUE;
}
