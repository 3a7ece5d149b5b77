#include "pipeline/plan.h"

#include "config/inputs.h"
#include "core/clock.h"
#include "core/text.h"
#include "pipeline/action.h"
#include "pipeline/promotion.h"
#include "registry/registry.h"
#include "spec/compat.h"
#include "verify/fleet.h"
#include "verify/suite.h"

enum { THREADS = 64 };

typedef struct {
    ImgSession *session;
    ImgTask *task;
    ImgPlan *plan;
    const json_t *locked;
} Planner;

static json_t *pin_other(const char *reference, void *data, GError **error)
{
    const Planner *planner = data;
    json_t *pin = img_json_get(planner->locked, "others", reference);
    if (!pin)
        pin = img_resolver_pin(planner->session->resolver, planner->task, reference,
                               planner->plan->spec->platform, error);
    if (pin)
        json_object_set(img_json_ensure(planner->plan->record, "others", json_object), reference,
                        pin);
    else
        g_prefix_error(error, "cannot find %s: ", reference);
    return pin;
}

/* Where upstream has nothing left, a base that was mirrored for the same question still serves. */
static json_t *resolve_base(const Planner *planner, const char *wants, GError **error)
{
    const ImgSession *session = planner->session;
    json_t *base = img_resolver_base(session->resolver, planner->task, planner->plan->spec, error);
    if (!img_error_is(*error, IMG_ERROR_NOT_FOUND) ||
        !img_json_text(session->workspace->settings, "mirror"))
        return base;
    img_json_each_member (session->lock, name, record) {
        if (img_json_is(record, "wants", wants) && img_json_flag(record, "base", "mirrored")) {
            g_clear_error(error);
            return json_object_get(record, "base");
        }
    }
    return NULL;
}

static gboolean find_base(Planner *planner, const json_t *lock, GError **error)
{
    ImgPlan *plan = planner->plan;
    g_autofree char *wants = img_resolver_question(planner->session->workspace, plan->spec);
    planner->locked = json_object_get(lock, plan->spec->name);
    plan->locked = img_json_is(planner->locked, "wants", wants);
    if (planner->locked && !plan->locked)
        img_spec_add_problem(plan->spec, "warning", "stale-lock",
                             "its entry has changed since it was locked, so the lock is not used; "
                             "run 'imgctl lock'");
    json_t *base = plan->locked ? json_object_get(planner->locked, "base")
                                : resolve_base(planner, wants, error);
    if (!base)
        return FALSE;
    plan->record = json_pack("{ss sO}", "wants", wants, "base", base);
    if (plan->locked && img_json_text(planner->session->workspace->settings, "mirror") &&
        !img_json_flag(base, "mirrored"))
        img_spec_add_problem(plan->spec, "warning", "not-mirrored",
                             "its base is not in the mirror yet; run 'imgctl lock'");
    if (img_json_text(plan->spec->entry, "dockerfile") && img_spec_version(plan->spec, "cudnn") &&
        !img_json_flag(base, "has_cudnn"))
        img_spec_add_problem(plan->spec, "warning", "own-cudnn",
                             "its base, %s, has no cuDNN, so its Dockerfile must install that",
                             img_json_text(base, "ref"));
    return TRUE;
}

/* What a Dockerfile makes of these variables is known only once it is built. */
static gboolean dockerfile_sets_requirement(const ImgWorkspace *workspace, const ImgSpec *spec)
{
    const char *written = img_json_text(spec->entry, "dockerfile");
    g_autofree char *path = written ? img_workspace_path(workspace, written, NULL) : NULL;
    g_autofree char *text = path ? img_text_load(path, NULL) : NULL;
    return img_text_matches(".*NVIDIA_(DISABLE_REQUIRE|REQUIRE_CUDA).*", text);
}

static gboolean check_fleet(const ImgWorkspace *workspace, ImgPlan *plan, GError **error)
{
    const json_t *base = json_object_get(plan->record, "base"), *entry = plan->spec->entry;
    if (json_array_size(plan->spec->fleet) == 0)
        return TRUE;
    img_compat_check_cudnn(plan->spec, workspace, img_json_text(base, "cudnn"));
    if (img_json_get(entry, "waive", "fleet") ||
        img_json_get(entry, "env", "NVIDIA_REQUIRE_CUDA") ||
        dockerfile_sets_requirement(workspace, plan->spec))
        return img_spec_accept(plan->spec, error);
    g_autoptr(json_t) variables =
        json_pack("{sO* sO*}", "NVIDIA_REQUIRE_CUDA", json_object_get(base, "requires"),
                  "NVIDIA_DISABLE_REQUIRE", json_object_get(base, "disables_require"));
    json_object_update(variables, json_object_get(entry, "env"));
    g_autoptr(ImgReport) report = img_report_new();
    img_fleet_check(workspace, plan->spec, variables, report);
    g_autoptr(json_t) result = img_report_result(report, "fleet", NULL);
    img_json_each (json_object_get(result, "findings"), finding)
        img_spec_add_problem(
            plan->spec, img_json_is(finding, "status", "failed") ? "error" : "warning", "fleet",
            "%s, in the NVIDIA_REQUIRE_CUDA of %s (rule fleet): %s; `waive: {fleet: <reason>}` "
            "builds it regardless",
            img_json_text(finding, "found"), img_json_text(plan->record, "base", "ref"),
            img_json_text(finding, "fix"));
    return img_spec_accept(plan->spec, error);
}

char *img_plan_explain_change(const json_t *before, const json_t *after)
{
    g_autoptr(json_t) changes = json_array();
    img_json_each_member (after, input, hash) {
        const json_t *was = json_object_get(before, input);
        if (json_equal(was, hash))
            continue;
        if (img_text_is(input, "base image"))
            img_json_add(changes, "base moved");
        else
            json_array_append_new(changes, json_sprintf("%s %s", input, was ? "changed" : "added"));
    }
    img_json_each_member (before, input, hash) {
        if (!json_object_get(after, input))
            json_array_append_new(changes, json_sprintf("%s removed", input));
    }
    g_autoptr(json_t) sorted = img_json_sorted(changes, strcmp);
    return img_json_join(sorted, ", ");
}

void img_plan_need_gpu(ImgPlan *plan)
{
    plan->needs_gpu = TRUE;
    g_free(plan->checks);
    plan->checks = g_strdup(plan->gpu_checks);
}

static gboolean hash_checks(const ImgSession *session, ImgPlan *plan, GError **error)
{
    gboolean gpu_off = img_text_is(session->gpu_policy, "off");
    plan->needs_gpu = img_spec_needs_gpu(plan->spec);
    plan->gpu_checks = img_suite_hash(session->workspace, plan->spec, TRUE, gpu_off, error);
    if (!plan->gpu_checks)
        return FALSE;
    if (plan->needs_gpu)
        plan->checks = g_strdup(plan->gpu_checks);
    else
        plan->checks = img_suite_hash(session->workspace, plan->spec, FALSE, gpu_off, error);
    return plan->checks != NULL;
}

static gboolean work_out(Planner *planner, const json_t *lock, ImgPlanDepth depth, GError **error)
{
    ImgSession *session = planner->session;
    ImgPlan *plan = planner->plan;
    if (!img_task_check(planner->task, error) || !img_spec_accept(plan->spec, error))
        return FALSE;
    if (depth >= IMG_PLAN_ACTION) {
        plan->shelf = img_session_shelf(session, planner->task, plan->spec->name, error);
        if (!plan->shelf)
            return FALSE;
    }
    if (!find_base(planner, lock, error) || !check_fleet(session->workspace, plan, error))
        return FALSE;
    if (depth == IMG_PLAN_BASE)
        return TRUE;
    plan->recipe = img_recipe_new(session->workspace, plan->spec,
                                  json_object_get(plan->record, "base"), pin_other, planner, error);
    if (!plan->recipe || !hash_checks(session, plan, error))
        return FALSE;
    plan->refresh =
        img_json_flag(session->request, "no_cache") || img_json_flag(session->request, "rebuild");
    if (plan->shelf)
        return img_action_choose(session, planner->task, plan, depth, error);
    plan->action = "build";
    plan->reason = g_strdup("new");
    return TRUE;
}

ImgPlan *img_plan_new(ImgSession *session, ImgTask *task, const char *name, const json_t *lock,
                      ImgPlanDepth depth)
{
    ImgPlan *plan = g_new0(ImgPlan, 1);
    plan->spec = img_spec_new(session->workspace, name);
    plan->stamp = g_strdup(session->stamp);
    plan->rank = g_strdup(session->rank);
    if (!work_out(&(Planner){session, task, plan, NULL}, lock, depth, &plan->error)) {
        plan->action = "refuse";
        plan->reason = g_strdup(plan->error->message);
    }
    return plan;
}

void img_plan_free(ImgPlan *plan)
{
    if (!plan)
        return;
    img_spec_free(plan->spec);
    img_recipe_free(plan->recipe);
    img_shelf_free(plan->shelf);
    json_decref(plan->record);
    json_decref(plan->build);
    g_clear_error(&plan->error);
    g_free(plan->checks);
    g_free(plan->gpu_checks);
    g_free(plan->reason);
    g_free(plan->stamp);
    g_free(plan->rank);
    g_free(plan->follows);
    g_free(plan->disgraced);
    g_free(plan);
}

typedef struct {
    ImgSession *session;
    ImgTask *task;
    const json_t *names, *lock;
    ImgPlanDepth depth;
    GPtrArray *plans;
} Batch;

static void plan_one(gsize index, void *data)
{
    const Batch *batch = data;
    batch->plans->pdata[index] = img_plan_new(
        batch->session, batch->task, json_string_value(json_array_get(batch->names, index)),
        batch->lock, batch->depth);
}

GPtrArray *img_plan_many(ImgSession *session, ImgTask *task, const json_t *names,
                         const json_t *lock, ImgPlanDepth depth)
{
    GPtrArray *plans = g_ptr_array_new_with_free_func((GDestroyNotify)img_plan_free);
    g_ptr_array_set_size(plans, (gint)json_array_size(names));
    g_autoptr(ImgShelf) any =
        depth >= IMG_PLAN_ACTION ? img_shelf_new(session->workspace, "any", NULL) : NULL;
    guint threads = any ? img_registry_connections(session->registry, any->repository) : THREADS;
    img_parallel(plans->len, threads, plan_one, &(Batch){session, task, names, lock, depth, plans});
    return plans;
}

json_t *img_plan_describe(const ImgPlan *plan)
{
    json_t *base = json_object_get(plan->record, "base");
    json_t *result = json_pack("{so ss? ss? so sO si}", "name", img_json_string(plan->spec->name),
                               "key", plan->recipe ? plan->recipe->key : NULL, "action",
                               plan->action, "reason", img_json_string(plan->reason), "problems",
                               plan->spec->problems, "status", IMG_STATUS_OK);
    json_object_set_new(result, "base",
                        base
                            ? json_pack("{sO sO sb}", "ref", json_object_get(base, "ref"), "digest",
                                        json_object_get(base, "digest"), "locked", plan->locked)
                            : json_null());
    img_json_set(result, "checks_hash", plan->checks);
    const json_t *held =
        plan->recipe && plan->shelf ? img_promotion_held(plan->shelf, plan->recipe->key) : NULL;
    if (held)
        img_json_set(result, "held", img_json_text(held, "build"));
    if (plan->error)
        img_json_set_error(result, plan->error);
    return result;
}

json_t *img_plan_labels(const ImgSession *session, const ImgPlan *plan, const char *build)
{
    g_autofree char *inputs = img_json_dump(plan->recipe->inputs);
    g_autofree char *created = build ? img_clock_iso(session->started) : NULL;
    /* The revision is written even when it is unknown, or a base's own would show through. */
    json_t *labels = json_pack(
        "{ss ss ss ss ss ss* ss ss ss* ss ss ss}", "imgctl.format", "1", "imgctl.name",
        plan->spec->name, "imgctl.key", plan->recipe->key, "imgctl.checks", plan->checks,
        "imgctl.inputs", inputs, "imgctl.build", build, "org.opencontainers.image.title",
        plan->spec->name, "org.opencontainers.image.version", plan->recipe->key,
        "org.opencontainers.image.created", created, "org.opencontainers.image.revision",
        img_text_or(session->workspace->commit, ""), "org.opencontainers.image.base.name",
        img_json_text(plan->record, "base", "ref"), "org.opencontainers.image.base.digest",
        img_json_text(plan->record, "base", "digest"));
    if (plan->shelf)
        img_json_set(labels, "imgctl.follows", img_text_or(plan->follows, ""));
    return labels;
}
