/* `bases`: what has become of the images that the catalog starts from. */
#include "core/text.h"
#include "manage/manage.h"
#include "oci/ref.h"
#include "pipeline/plan.h"
#include "registry/registry.h"

typedef struct {
    ImgSession *session;
    const json_t *pin;
} Question;

static gpointer ask_upstream(ImgTask *task, void *data, G_GNUC_UNUSED GError **error)
{
    const Question *question = data;
    g_autoptr(ImgRef) ref = img_ref_parse(img_json_text(question->pin, "ref"), NULL);
    g_autoptr(GError) cause = NULL;
    g_autofree char *now = img_registry_digest(question->session->registry, task, ref->repository,
                                               img_ref_version(ref), &cause);
    if (now)
        return json_pack("{ss ss}", "state",
                         img_json_is(question->pin, "digest", now) ? "current" : "moved", "now",
                         now);
    if (img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return json_pack("{ss}", "state", "gone");
    json_t *answer = json_pack("{ss}", "state", "unknown");
    img_json_set_error(answer, cause);
    return answer;
}

const json_t *img_manage_upstream(ImgSession *session, ImgTask *task, const json_t *pin)
{
    g_autofree char *key =
        g_strjoin(" ", "upstream", img_json_text(pin, "ref"), img_json_text(pin, "digest"), NULL);
    return img_once(session->once, key, task, ask_upstream, &(Question){session, pin},
                    (GDestroyNotify)json_decref, NULL);
}

static void add_user(ImgSession *session, ImgTask *task, json_t *bases, const ImgPlan *plan,
                     const json_t *pin)
{
    g_autofree char *key =
        g_strconcat(img_json_text(pin, "ref"), "@", img_json_text(pin, "digest"), NULL);
    if (!json_object_get(bases, key)) {
        json_t *base = json_pack("{sO sO sb sb s[]}", "ref", json_object_get(pin, "ref"), "digest",
                                 json_object_get(pin, "digest"), "locked", plan->locked, "mirrored",
                                 img_json_flag(pin, "mirrored"), "images");
        json_object_update(base, (json_t *)img_manage_upstream(session, task, pin));
        json_object_set_new(bases, key, base);
    }
    img_json_add(img_json_get(bases, key, "images"), plan->spec->name);
}

gboolean img_command_bases(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    json_t *listed = img_json_ensure(result, "bases", json_array);
    g_autoptr(json_t) names = img_command_names(session, error);
    if (!names)
        return FALSE;
    g_autoptr(GPtrArray) plans =
        img_plan_many(session, task, names, session->lock, IMG_PLAN_RECIPE);
    g_autoptr(json_t) bases = json_object();
    for (guint i = 0; i < plans->len; i++) {
        const ImgPlan *plan = plans->pdata[i];
        g_autoptr(json_t) pins = img_manage_pins(plan->record);
        img_json_each (pins, pin)
            add_user(session, task, bases, plan, pin);
        if (plan->error && !plan->record) {
            json_t *none =
                json_pack("{sn ss s[s]}", "ref", "state",
                          img_error_is(plan->error, IMG_ERROR_NOT_FOUND) ? "gone" : "unknown",
                          "images", plan->spec->name);
            img_json_set_error(none, plan->error);
            json_array_append_new(listed, none);
        }
    }
    g_autoptr(json_t) keys = img_json_keys(bases), sorted = img_json_sorted(keys, strcmp);
    img_json_each (sorted, key)
        json_array_append(listed, json_object_get(bases, json_string_value(key)));
    img_command_combine(result, listed);
    return img_task_check(task, error);
}
