/* The commands that answer a question about names, and change nothing in an engine or a registry.
 */
#include "pipeline/query.h"
#include "core/text.h"
#include "core/units.h"
#include "pipeline/action.h"
#include "pipeline/promotion.h"
#include "pipeline/since.h"

enum { WAIT_LIMIT_S = 2 * 3600, FIRST_POLL_S = 1, LONGEST_POLL_S = 30 };

static void describe_spec(json_t *result, ImgTask *task, const ImgSpec *spec)
{
    json_object_update_new(result, img_spec_describe(spec));
    img_command_warn(task, spec);
}

gboolean img_command_explain(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    g_autoptr(ImgSpec) spec = img_spec_new(session->workspace, img_command_argument(session, 0));
    describe_spec(result, task, spec);
    return img_spec_accept(spec, error);
}

ImgPlan *img_query_plan(ImgSession *session, ImgTask *task, ImgPlanDepth depth, json_t *result,
                        GError **error)
{
    g_autoptr(ImgPlan) plan =
        img_plan_new(session, task, img_command_argument(session, 0), session->lock, depth);
    g_autoptr(json_t) described = img_plan_describe(plan);
    describe_spec(result, task, plan->spec);
    json_object_set(result, "base", json_object_get(described, "base"));
    if (plan->error)
        return img_pass_on_null(error, plan->error);
    if (plan->recipe)
        img_json_set(result, "key", plan->recipe->key);
    return g_steal_pointer(&plan);
}

gboolean img_command_resolve(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    g_autoptr(ImgPlan) plan = img_query_plan(session, task, IMG_PLAN_BASE, result, error);
    const char *installer =
        plan && img_json_text(plan->spec->entry, "dockerfile") ? "Dockerfile" : "component";
    if (plan && img_spec_version(plan->spec, "cudnn"))
        img_json_set(result, "cudnn_from",
                     img_json_flag(plan->record, "base", "has_cudnn") ? "base" : installer);
    return plan != NULL;
}

gboolean img_command_list(ImgSession *session, G_GNUC_UNUSED ImgTask *task, json_t *result,
                          GError **error)
{
    json_t *images = img_json_ensure(result, "images", json_array);
    g_autoptr(json_t) names = img_command_names(session, error);
    img_json_each (names, name) {
        if (!json_object_get(session->workspace->catalog->entries, json_string_value(name)))
            return img_fail(error, IMG_ERROR_INVALID, "'%s' is not in the catalog",
                            json_string_value(name));
        g_autoptr(ImgSpec) spec = img_spec_new(session->workspace, json_string_value(name));
        json_array_append_new(images, img_spec_describe(spec));
    }
    return names != NULL;
}

gboolean img_command_plan(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    json_t *images = img_json_ensure(result, "images", json_array);
    g_autoptr(json_t) names = img_command_names(session, error);
    if (!names)
        return FALSE;
    const char *since = img_json_text(session->request, "since");
    gboolean published = img_shelf_is_configured(session->workspace) && !since;
    g_autoptr(GPtrArray) plans = img_plan_many(session, task, names, session->lock,
                                               published ? IMG_PLAN_ACTION : IMG_PLAN_RECIPE);
    if (since && !img_since_narrow(session, task, since, plans, error))
        return FALSE;
    for (guint i = 0; i < plans->len; i++) {
        img_command_warn(task, ((ImgPlan *)plans->pdata[i])->spec);
        json_array_append_new(images, img_plan_describe(plans->pdata[i]));
    }
    img_command_combine(result, images);
    return TRUE;
}

/* A candidate that is too old is about to be replaced, and is not the one to test. */
static const json_t *find_build(const ImgSession *session, ImgTask *task, const ImgPlan *plan)
{
    const char *key = plan->recipe->key;
    if (!img_json_flag(session->request, "candidate") ||
        img_json_flag(img_shelf_newest(plan->shelf, key), "held"))
        return img_promotion_for_consumers(plan->shelf, key, plan->checks);
    const json_t *build = img_shelf_usable(plan->shelf, key, plan->checks);
    if (!build || img_session_too_old(session, img_plan_built_at(session, task, plan, build)))
        return NULL;
    return build;
}

gboolean img_command_ref(ImgSession *session, ImgTask *parent, json_t *result, GError **error)
{
    img_json_set(result, "ref", NULL);
    g_autoptr(ImgPlan) plan = img_query_plan(session, parent, IMG_PLAN_CONFIRMED, result, error);
    if (!plan)
        return FALSE;
    g_autoptr(ImgTask) task = img_task_child(
        parent, NULL, img_units_seconds(img_json_text(session->request, "timeout"), WAIT_LIMIT_S));
    const json_t *build = NULL;
    for (int pause = FIRST_POLL_S; !(build = find_build(session, task, plan));
         pause = MIN(pause + 1, LONGEST_POLL_S)) {
        if (!img_json_flag(session->request, "wait"))
            return img_fail(error, IMG_ERROR_FAILED,
                            "%s has no passed image of the key %s (%s); build it with 'imgctl "
                            "build --push', or use --wait",
                            plan->shelf->repository, plan->recipe->key, plan->reason);
        if (pause == FIRST_POLL_S)
            img_task_say(task, IMG_EVENT_NOTE, "waiting for the key %s to pass (%s)",
                         plan->recipe->key, plan->reason);
        ImgSurvey survey = img_plan_survey(session, task, plan);
        if (!img_task_sleep(task, pause, error) || !img_survey_list(&survey, error) ||
            !img_plan_confirm(session, task, plan, error))
            return FALSE;
    }
    const char *id = img_json_text(build, "build");
    const char *digest = img_shelf_known_digest(plan->shelf, "build", id);
    const json_t *held = img_promotion_held_of_key(plan->shelf, plan->recipe->key);
    if (held) {
        img_json_set(result, "held", img_json_text(held, "build"));
        img_task_say(task, IMG_EVENT_NOTE, "a rollback holds the build %s, so this is %s",
                     img_json_text(held, "build"), id);
    }
    img_json_set(result, "build", id);
    img_json_set(result, "digest", digest);
    img_json_setf(result, "ref", "%s@%s", plan->shelf->repository, digest);
    return TRUE;
}
