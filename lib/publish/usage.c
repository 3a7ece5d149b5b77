#include "publish/usage.h"

#include "files/git.h"
#include "plan/plan.h"

static void add_pins(ImgMap *in_use, const ImgLockEntry *entry, const char *user)
{
    g_autoptr(GPtrArray) pins = img_lock_entry_pins(entry);
    img_foreach (const ImgPin *, pin, pins) {
        img_map_setf(in_use, pin->digest, "a base in %s", user);
        img_map_setf(in_use, pin->manifest, "a base in %s", user);
    }
}

static void add_run(ImgMap *in_use, const ImgRun *run, const char *user)
{
    g_autoptr(ImgList) keys = img_list_of(run->key, run->source, run->gpu_source);
    img_list_addf(keys, "%s-%s", run->key, run->checks);
    img_list_addf(keys, "%s-%s", run->key, run->gpu_checks);
    img_list_each (keys, key)
        img_map_setf(in_use, key, "used by %s", user);
}

static void add_plan(ImgMap *in_use, const ImgPlan *plan, const char *user)
{
    add_run(in_use, &plan->run, user);
    img_foreach (const ImgTarget *, target, plan->targets) {
        add_run(in_use, &target->run, user);
        img_foreach (const ImgPart *, part, target->recipe->parts)
            img_map_setf(in_use, part->key, "used by %s", user);
        add_pins(in_use, target->pins, user);
    }
}

static gboolean add_in_use(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const char *user, ImgUsage *usage, GError **error)
{
    ImgPlanInputs with_source = *inputs;
    with_source.with_source = TRUE;
    g_autoptr(GPtrArray) plans = img_plan_many(hosts, task, &with_source,
                                               inputs->workspace->catalog->names, IMG_PLAN_RECIPE);
    img_map_each (inputs->lock, entry)
        add_pins(usage->in_use, entry->item, user);
    img_foreach (const ImgPlan *, plan, plans) {
        if (!plan->error)
            add_plan(usage->in_use, plan, user);
        else if (img_error_status(plan->error) >= IMG_STATUS_UNAVAILABLE)
            return img_fail(error, plan->error->code, "cannot tell what %s uses: %s", user,
                            plan->error->message);
        else
            img_map_setf(usage->unknown, plan->spec->name, "its key in %s cannot be worked out: %s",
                         user, plan->error->message);
    }
    return TRUE;
}

static gboolean add_branch(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const char *branch, ImgUsage *usage, GError **error)
{
    g_autofree char *remote = g_strconcat("origin/", branch, NULL),
                    *user = g_strconcat("the branch ", branch, NULL);
    const char *spellings[] = {branch, remote};
    gboolean found = FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_autofree char *commit = img_git_commit(inputs->workspace->home, spellings[i], NULL);
        if (!commit)
            continue;
        found = TRUE;
        g_autoptr(GError) cause = NULL;
        g_autoptr(ImgWorkspace) workspace =
            img_workspace_open_revision(inputs->workspace->home, spellings[i], &cause);
        if (img_error_is(cause, IMG_ERROR_NOT_REPRODUCIBLE)) {
            g_free(usage->all_unknown);
            usage->all_unknown =
                g_strconcat("what ", user, " uses is not known: ", cause->message, NULL);
            continue;
        }
        if (!workspace)
            return img_pass_on(error, cause);
        g_autoptr(ImgLock) lock = img_lock_load(workspace->root, error);
        g_autoptr(ImgHosts) there = img_hosts_new(workspace, &hosts->options);
        ImgPlanInputs of_branch = {workspace, inputs->run, .lock = lock};
        if (!lock || !add_in_use(there, task, &of_branch, user, usage, error))
            return FALSE;
    }
    if (found)
        return TRUE;
    return img_fail(error, IMG_ERROR_INVALID,
                    "gc.branches: git knows no branch '%s' here, so what it uses cannot be kept",
                    branch);
}

gboolean img_usage_find(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                        ImgUsage *usage, GError **error)
{
    usage->in_use = img_map_new();
    usage->unknown = img_map_new();
    if (!add_in_use(hosts, task, inputs, "the catalog", usage, error))
        return FALSE;
    img_list_each (inputs->workspace->settings->gc.branches, branch) {
        if (!add_branch(hosts, task, inputs, branch, usage, error))
            return FALSE;
    }
    return TRUE;
}

void img_usage_clear(ImgUsage *usage)
{
    img_map_free(usage->in_use);
    img_map_free(usage->unknown);
    g_free(usage->all_unknown);
}
