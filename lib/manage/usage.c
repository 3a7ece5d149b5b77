#include "manage/usage.h"

#include "files/git.h"
#include "manage/manage.h"
#include "pipeline/plan.h"

static void add_pins(json_t *in_use, const json_t *record, const char *user)
{
    g_autoptr(json_t) pins = img_manage_pins(record);
    img_json_each (pins, pin) {
        img_json_setf(in_use, img_json_text(pin, "digest"), "a base in %s", user);
        img_json_setf(in_use, img_json_text(pin, "manifest"), "a base in %s", user);
    }
}

static gboolean add_in_use(ImgSession *session, ImgTask *task, const char *user, ImgUsage *usage,
                           GError **error)
{
    json_t *in_use = usage->in_use;
    g_autoptr(json_t) names = img_json_keys(session->workspace->catalog->entries);
    g_autoptr(GPtrArray) plans =
        img_plan_many(session, task, names, session->lock, IMG_PLAN_RECIPE);
    img_json_each_member (session->lock, name, record)
        add_pins(in_use, record, user);
    for (guint i = 0; i < plans->len; i++) {
        const ImgPlan *plan = plans->pdata[i];
        if (img_error_status(plan->error) >= IMG_STATUS_UNAVAILABLE)
            return img_fail(error, plan->error->code, "cannot tell what %s uses: %s", user,
                            plan->error->message);
        if (plan->error) {
            img_json_setf(usage->unknown, plan->spec->name,
                          "its key in %s cannot be worked out: %s", user, plan->error->message);
            continue;
        }
        img_json_setf(in_use, plan->recipe->key, "used by %s", user);
        for (guint part = 0; part < plan->recipe->parts->len; part++)
            img_json_setf(in_use, ((ImgPart *)plan->recipe->parts->pdata[part])->key, "used by %s",
                          user);
        g_autofree char *pair = g_strconcat(plan->recipe->key, "-", plan->checks, NULL);
        g_autofree char *gpu_pair = g_strconcat(plan->recipe->key, "-", plan->gpu_checks, NULL);
        img_json_setf(in_use, pair, "used by %s", user);
        img_json_setf(in_use, gpu_pair, "used by %s", user);
        add_pins(in_use, plan->record, user);
    }
    return TRUE;
}

static gboolean add_branch(const ImgSession *session, ImgTask *task, const char *branch,
                           ImgUsage *usage, GError **error)
{
    g_autofree char *remote = g_strconcat("origin/", branch, NULL),
                    *user = g_strconcat("the branch ", branch, NULL);
    const char *spellings[] = {branch, remote};
    gboolean found = FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_autofree char *commit = img_git_commit(session->workspace->home, spellings[i], NULL);
        if (!commit)
            continue;
        found = TRUE;
        g_autoptr(GError) cause = NULL;
        g_autoptr(ImgWorkspace) workspace =
            img_workspace_open_revision(session->workspace->home, spellings[i], &cause);
        if (cause && strstr(cause->message, IMG_NOT_REPRODUCIBLE)) {
            g_free(usage->all_unknown);
            usage->all_unknown =
                g_strconcat("what ", user, " uses is not known: ", cause->message, NULL);
            continue;
        }
        if (!workspace)
            return img_pass_on(error, cause);
        g_autoptr(ImgSession) there = img_session_new(workspace, session->request, NULL, error);
        if (!there || !add_in_use(there, task, user, usage, error))
            return FALSE;
    }
    return found ||
           img_fail(error, IMG_ERROR_INVALID,
                    "gc.branches: git knows no branch '%s' here, so what it uses cannot be kept",
                    branch);
}

gboolean img_usage_find(ImgSession *session, ImgTask *task, ImgUsage *usage, GError **error)
{
    usage->in_use = json_object();
    usage->unknown = json_object();
    if (!add_in_use(session, task, "the catalog", usage, error))
        return FALSE;
    img_json_each (img_json_get(session->workspace->settings, "gc", "branches"), branch) {
        if (!add_branch(session, task, json_string_value(branch), usage, error))
            return FALSE;
    }
    return TRUE;
}

void img_usage_clear(ImgUsage *usage)
{
    json_decref(usage->in_use);
    json_decref(usage->unknown);
    g_free(usage->all_unknown);
}
