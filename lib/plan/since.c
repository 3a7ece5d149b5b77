#include "plan/since.h"

#include "core/text.h"

static void affected_free(ImgAffected *affected)
{
    g_free(affected->reason);
    g_free(affected);
}

static void add(GPtrArray *all, const ImgPlan *plan, ImgAction action, const char *reason)
{
    ImgAffected *affected = img_new(ImgAffected, plan, action, g_strdup(reason));
    g_ptr_array_add(all, affected);
}

/* @then is NULL if there was no such image. */
static void compare(GPtrArray *all, const ImgPlan *now, const ImgPlan *then)
{
    if (now->error) {
        add(all, now, IMG_ACTION_REFUSE, now->reason);
    } else if (!then || then->error) {
        add(all, now, IMG_ACTION_BUILD, "new");
    } else if (!img_text_is(now->run.key, then->run.key)) {
        g_autoptr(ImgMap) before = img_plan_ingredients(then), after = img_plan_ingredients(now);
        g_autofree char *change = img_recipe_explain_change(before, after);
        if (then->targets->len != now->targets->len)
            img_text_assign(&change, "platforms changed");
        add(all, now, IMG_ACTION_BUILD, img_text_or(change, "recipe changed"));
    } else if (!img_text_is(now->run.checks, then->run.checks)) {
        add(all, now, IMG_ACTION_TEST, "checks changed");
    }
}

GPtrArray *img_since_find(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                          const char *revision, const GPtrArray *plans, GError **error)
{
    g_autoptr(GPtrArray) affected = img_array_new(affected_free);
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgWorkspace) workspace =
        img_workspace_open_revision(inputs->workspace->home, revision, &cause);
    if (img_error_is(cause, IMG_ERROR_NOT_FOUND)) { /* There was no catalog then. */
        img_foreach (const ImgPlan *, plan, plans)
            compare(affected, plan, NULL);
        return g_steal_pointer(&affected);
    }
    if (!workspace)
        return img_pass_on_null(error, cause);
    g_autoptr(ImgLock) lock = img_lock_load(workspace->root, error);
    if (!lock)
        return NULL;
    g_autoptr(ImgHosts) there = img_hosts_new(workspace, &hosts->options);
    ImgPlanInputs earlier = *inputs;
    earlier.workspace = workspace;
    earlier.lock = lock;

    g_autoptr(ImgList) names = img_list_new();
    img_foreach (const ImgPlan *, plan, plans)
        img_list_add(names, plan->spec->name);
    g_autoptr(GPtrArray) before = img_plan_many(there, task, &earlier, names, IMG_PLAN_RECIPE);
    img_foreach (const ImgPlan *, then, before) {
        if (then->error && img_error_status(then->error) != IMG_STATUS_WRONG)
            return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "at %s: %s", revision,
                                 then->error->message);
        const char *name = then->spec->name;
        gboolean was_added = img_catalog_has(inputs->workspace->catalog, name) &&
                             !img_catalog_has(workspace->catalog, name);
        compare(affected, plans->pdata[then_index], was_added ? NULL : then);
    }
    return g_steal_pointer(&affected);
}
