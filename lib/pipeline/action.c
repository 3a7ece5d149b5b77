#include "pipeline/action.h"

#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "registry/registry.h"

enum { TOLERATED_SKEW_S = 120 };

static json_t *read_image(const ImgSession *session, ImgTask *task, const ImgPlan *plan,
                          const json_t *build)
{
    const char *repository = plan->shelf->repository;
    g_autofree char *digest =
        img_registry_digest(session->registry, task, repository, img_json_text(build, "tag"), NULL);
    if (!digest)
        return NULL;
    return img_registry_image(session->registry, task, repository, digest, plan->spec->platform,
                              NULL);
}

gint64 img_plan_built_at(const ImgSession *session, ImgTask *task, const ImgPlan *plan,
                         const json_t *build)
{
    const char *stamp = img_json_text(build, "stamp");
    if (img_session_max_age(session) < 0 || img_stamp_time(stamp) <= img_clock_now())
        return img_stamp_time(stamp);
    g_autoptr(json_t) image = read_image(session, task, plan, build);
    gint64 created =
        img_clock_parse(img_json_text(image, "labels", "org.opencontainers.image.created"));
    return created ? created : img_stamp_time(stamp);
}

ImgSurvey img_plan_survey(const ImgSession *session, ImgTask *task, const ImgPlan *plan)
{
    return (ImgSurvey){session->registry, task,         plan->shelf,
                       plan->recipe->key, plan->checks, plan->gpu_checks};
}

void img_plan_outrank_future(const ImgSession *session, ImgPlan *plan)
{
    const char *newest = img_shelf_newest_stamp(plan->shelf);
    gint64 now = img_clock_now();
    if (!img_stamp_is_past(newest, now) || strcmp(newest, plan->stamp) <= 0)
        return;
    g_free(plan->stamp);
    plan->stamp = img_shelf_derive_stamp(plan->shelf, session->started, now);
    if (!json_object_get(session->request, "stale")) {
        g_free(plan->rank);
        plan->rank = g_strdup(plan->stamp);
    }
    gint64 ahead = (img_stamp_time(newest) - now) / G_USEC_PER_SEC;
    g_autofree char *span = img_units_duration(ahead);
    if (ahead > TOLERATED_SKEW_S)
        img_spec_add_problem(
            plan->spec, "warning", "future-stamp",
            "the stamp %s in its tags is %s in the future: this machine's clock is "
            "wrong, or that of one that published it was",
            newest, span);
}

/* Compares with the inputs that the newest build recorded in a label. */
static char *explain_new_key(const ImgSession *session, ImgTask *task, const ImgPlan *plan)
{
    const json_t *previous = json_array_get(plan->shelf->builds, 0);
    if (!previous)
        return g_strdup("new");
    g_autoptr(json_t) image = read_image(session, task, plan, previous);
    g_autoptr(json_t) inputs =
        json_loads(img_text_or(img_json_text(image, "labels", "imgctl.inputs"), ""), 0, NULL);
    g_autofree char *change = inputs ? img_plan_explain_change(inputs, plan->recipe->inputs) : NULL;
    return g_strdup(img_text_or(change, "recipe changed"));
}

static void decide(ImgPlan *plan, const char *action, const json_t *build, char *reason)
{
    plan->action = action;
    plan->build = json_incref((json_t *)build);
    plan->reason = reason;
}

/* An earlier run may have found that it needs a GPU. */
static void recall_need(ImgPlan *plan)
{
    img_json_each (plan->shelf->builds, build) {
        if (img_json_is(build, "key", plan->recipe->key) &&
            (img_json_has(json_object_get(build, "pass"), plan->gpu_checks) ||
             img_json_has(json_object_get(build, "checked"), plan->gpu_checks)))
            img_plan_need_gpu(plan);
    }
}

static gboolean is_promoted(const ImgPlan *plan, const json_t *build)
{
    if (img_shelf_known_digest(plan->shelf, "latest", NULL))
        return img_shelf_latest(plan->shelf) == build;
    return img_json_is(json_array_get(plan->shelf->promos, 0), "key", plan->recipe->key);
}

/* The list alone serves a question whose answer is that nothing has changed. */
static gboolean seems_idle(const ImgPlan *plan)
{
    const json_t *passed = img_shelf_passed(plan->shelf, plan->recipe->key, plan->checks);
    return passed && passed == img_shelf_newest(plan->shelf, plan->recipe->key) &&
           is_promoted(plan, passed);
}

gboolean img_plan_confirm(const ImgSession *session, ImgTask *task, ImgPlan *plan, GError **error)
{
    gboolean needed_gpu = FALSE;
    do {
        needed_gpu = plan->needs_gpu;
        ImgSurvey survey = img_plan_survey(session, task, plan);
        if (!img_survey_confirm(&survey, error))
            return FALSE;
        recall_need(plan);
    } while (plan->needs_gpu != needed_gpu);
    return TRUE;
}

static const char *find_disgraced(const ImgPlan *plan)
{
    img_json_each (plan->shelf->builds, build) {
        if (img_json_flag(build, "held") ||
            img_json_has(json_object_get(build, "fail"), plan->checks))
            return img_json_text(build, "stamp");
    }
    return NULL;
}

static gboolean confirm_shelf(const ImgSession *session, ImgTask *task, ImgPlan *plan,
                              ImgPlanDepth depth, GError **error)
{
    recall_need(plan);
    if ((depth == IMG_PLAN_CONFIRMED || !seems_idle(plan)) &&
        !img_plan_confirm(session, task, plan, error))
        return FALSE;
    img_plan_outrank_future(session, plan);
    plan->disgraced = g_strdup(find_disgraced(plan));
    plan->follows = g_strdup(img_json_text(img_shelf_latest(plan->shelf), "build"));
    return TRUE;
}

static void choose_action(const ImgSession *session, ImgTask *task, ImgPlan *plan)
{
    const json_t *newest = img_shelf_newest(plan->shelf, plan->recipe->key);
    const json_t *usable = img_shelf_usable(plan->shelf, plan->recipe->key, plan->checks);
    gint64 made = usable ? img_plan_built_at(session, task, plan, usable) : 0;
    if (!newest) {
        decide(plan, "build", NULL, explain_new_key(session, task, plan));
    } else if (plan->refresh) {
        decide(plan, "build", NULL, g_strdup("rebuild asked for"));
    } else if (img_json_flag(newest, "held")) {
        decide(plan, "none", newest, g_strdup("held by a rollback; --rebuild makes a new build"));
    } else if (!usable) {
        decide(plan, "build", NULL, g_strdup("its last build failed a check"));
        plan->refresh = TRUE; /* The cache would give the same layers again. */
    } else if (img_session_too_old(session, made)) {
        gint64 seconds = (session->started - made) / G_USEC_PER_SEC;
        g_autofree char *age = img_units_duration(ABS(seconds));
        decide(plan, "build", NULL,
               seconds < 0 ? g_strconcat("of unknown age: dated ", age, " ahead", NULL)
                           : g_strconcat("too old: built ", age, " ago", NULL));
        plan->refresh = TRUE;
    } else if (img_json_has(json_object_get(usable, "pass"), plan->checks)) {
        plan->unpromoted = !is_promoted(plan, usable) && !img_json_text(session->request, "rev");
        decide(plan, "none", usable,
               g_strdup(plan->unpromoted ? "up to date, but latest names another build"
                                         : "up to date"));
    } else if (json_object_get(usable, "pass") &&
               !img_json_has(json_object_get(usable, "checked"), plan->checks)) {
        decide(plan, "test", usable, g_strdup("checks changed"));
    } else {
        gboolean waits = plan->needs_gpu && !img_text_is(session->gpu_policy, "off");
        decide(plan, "test", usable, g_strdup(waits ? "awaits a GPU" : "awaits its checks"));
    }
}

gboolean img_action_choose(const ImgSession *session, ImgTask *task, ImgPlan *plan,
                           ImgPlanDepth depth, GError **error)
{
    if (!confirm_shelf(session, task, plan, depth, error))
        return FALSE;
    choose_action(session, task, plan);
    return TRUE;
}
