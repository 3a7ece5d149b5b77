/* `prune`: freeing the engine's disk of what we made and no longer need. Ours is what is tagged
 * under IMG_LOCAL; labels would not do, since users' images inherit them. */
#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "engine/images.h"
#include "http/url.h"
#include "manage/manage.h"
#include "pipeline/produce.h"
#include "recipe/context.h"

enum { MIN_AGE_S = 3600 }; /* What is younger may belong to a build that is under way. */

/* Full tags of parts and steps; "<name>:<key>" of images; and the names whose needs are unknown. */
static json_t *find_needed(const GPtrArray *plans)
{
    json_t *needed = json_object();
    for (guint i = 0; i < plans->len; i++) {
        const ImgPlan *plan = plans->pdata[i];
        g_autofree char *image = g_strconcat(plan->spec->name, plan->recipe ? ":" : NULL,
                                             plan->recipe ? plan->recipe->key : NULL, NULL);
        json_object_set_new(needed, image, json_true());
        for (guint part = 0; plan->recipe && part < plan->recipe->parts->len; part++) {
            g_autofree char *name = img_context_part_name(plan->recipe->parts->pdata[part]);
            json_object_set_new(needed, name, json_true());
        }
        g_autoptr(json_t) steps = img_produce_step_ids(plan);
        img_json_each (steps, id) {
            g_autofree char *name = g_strconcat(IMG_LOCAL "step:", json_string_value(id), NULL);
            json_object_set_new(needed, name, json_true());
        }
    }
    return needed;
}

static int descending(const char *a, const char *b)
{
    return strcmp(b, a);
}

/* Newest builds first. */
static json_t *list_our_tags(ImgEngine *engine, ImgTask *task, GError **error)
{
    g_autoptr(json_t) images = img_engine_call(engine, task, "GET", NULL, error, "/images/json"),
                      tags = json_array();
    img_json_each (images, image) {
        img_json_each (json_object_get(image, "RepoTags"), tag) {
            if (img_text_matches(IMG_LOCAL "[^/]+", json_string_value(tag)))
                json_array_append(tags, tag);
        }
    }
    return images ? img_json_sorted(tags, descending) : NULL;
}

static gboolean is_needed(json_t *needed, const char *tag, const char *short_name)
{
    g_autofree char *name = short_name ? g_strndup(short_name, strcspn(short_name, ":")) : NULL;
    if (!short_name)
        return json_object_get(needed, tag) != NULL;
    return json_object_get(needed, name) ||
           json_object_del(needed, short_name) == 0; /* Only the newest build. */
}

static gboolean prune_engine(ImgSession *session, ImgTask *task, ImgEngineRole role,
                             const GPtrArray *plans, json_t *removed, GError **error)
{
    ImgEngine *engine = img_session_engine(session, task, role, error);
    g_autoptr(json_t) tags = engine ? list_our_tags(engine, task, error) : NULL;
    if (!tags)
        return FALSE;
    g_autoptr(json_t) needed = find_needed(plans);
    gboolean dry_run = img_json_flag(session->request, "dry_run");
    gint64 min_age = img_units_seconds(img_json_text(session->request, "min_age"), MIN_AGE_S);
    img_json_each (tags, each) {
        const char *tag = json_string_value(each);
        g_auto(GStrv) built = img_text_capture(IMG_LOCAL "(.*-linux-.*:[0-9a-f]{16})-.*", tag);
        if (is_needed(needed, tag, built ? built[0] : NULL))
            continue;
        g_autoptr(json_t) image = img_image_inspect(engine, task, tag, NULL);
        gint64 tagged = MAX(img_clock_parse(img_json_text(image, "Metadata", "LastTagTime")),
                            img_clock_parse(img_json_text(image, "Created")));
        if (!image || (img_clock_now() - tagged) / G_USEC_PER_SEC < min_age)
            continue;
        if (!dry_run && built && img_json_has(json_object_get(image, "RepoTags"), built[0]))
            img_image_remove(engine, task, built[0], NULL);
        if (dry_run || img_image_remove(engine, task, tag, NULL))
            json_array_append(removed, each);
    }
    /* The classic builder leaves the stage in which a part was made. Nothing is built on those. */
    g_autoptr(GString) url = g_string_new("/images/prune");
    g_autofree char *filters = g_strdup_printf(
        "{\"dangling\":[\"true\"],\"label\":[\"imgctl.scaffold\"],\"until\":[\"%" G_GINT64_FORMAT
        "s\"]}",
        min_age);
    img_url_add(url, "filters", filters);
    if (!dry_run)
        json_decref(img_engine_call(engine, task, "POST", NULL, NULL, "%s", url->str));
    return img_task_check(task, error);
}

gboolean img_command_prune(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    json_t *removed = img_json_ensure(result, "removed", json_array);
    json_object_set_new(result, "dry_run",
                        json_boolean(img_json_flag(session->request, "dry_run")));
    g_autoptr(json_t) names = img_json_keys(session->workspace->catalog->entries);
    g_autoptr(GPtrArray) plans =
        img_plan_many(session, task, names, session->lock, IMG_PLAN_RECIPE);
    for (guint i = 0; i < plans->len; i++) {
        const GError *cause = ((ImgPlan *)plans->pdata[i])->error;
        if (img_error_status(cause) >= IMG_STATUS_UNAVAILABLE)
            return img_fail(error, cause->code, "cannot tell what is needed: %s", cause->message);
    }
    return prune_engine(session, task, IMG_BUILD_ENGINE, plans, removed, error) &&
           (!img_session_tests_elsewhere(session) ||
            prune_engine(session, task, IMG_TEST_ENGINE, plans, removed, error));
}
