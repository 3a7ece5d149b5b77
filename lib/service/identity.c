#include "service/identity.h"

#include "core/digest.h"
#include "engine/images.h"
#include "manage/manage.h"
#include "pipeline/plan.h"
#include "pipeline/test.h"

enum { TIME_LIMIT_S = 20, HASH_LENGTH = 32 };

static gboolean resolve_build(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    g_autoptr(json_t) names = img_command_names(session, error);
    if (!names)
        return FALSE;
    g_autoptr(GPtrArray) plans =
        img_plan_many(session, task, names, session->lock, IMG_PLAN_RECIPE);
    json_t *keys = img_json_ensure(result, "keys", json_array);
    for (guint i = 0; i < plans->len; i++) {
        ImgPlan *plan = plans->pdata[i];
        if (plan->error && img_error_status(plan->error) != IMG_STATUS_WRONG)
            return img_pass_on(error, plan->error);
        img_json_add(keys, plan->error ? "refused" : plan->recipe->key);
    }
    return TRUE;
}

static gboolean resolve_test(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    g_autofree char *reference = img_test_reference(session, task, error);
    if (!reference)
        return FALSE;
    if (strchr(reference, '@')) {
        img_json_set(result, "image", reference);
        return TRUE;
    }
    ImgEngine *engine = img_session_engine(session, task, IMG_TEST_ENGINE, error);
    g_autoptr(json_t) image = engine ? img_image_inspect(engine, task, reference, error) : NULL;
    json_object_set(result, "image", json_object_get(image, "Id"));
    return image != NULL;
}

static ImgCommand choose_resolver(const json_t *request)
{
    if (img_json_is(request, "verb", "build"))
        return resolve_build;
    if (img_json_is(request, "verb", "test"))
        return resolve_test;
    return img_json_is(request, "verb", "sync") ? img_manage_sync_sources : NULL;
}

char *img_identity_resolve(const char *home, const char *copy, const json_t *request,
                           ImgTask *parent)
{
    ImgCommand resolve = choose_resolver(request);
    if (!resolve)
        return NULL;
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, TIME_LIMIT_S);
    img_task_redirect(task, NULL, NULL);
    g_autoptr(json_t) result = img_command_run(resolve, home, copy, request, NULL, task);
    if (img_json_int(result, "status") != IMG_STATUS_OK)
        return NULL;
    return img_digest_short(result, HASH_LENGTH);
}
