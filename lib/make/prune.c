#include "make/prune.h"

#include "core/clock.h"
#include "core/text.h"
#include "make/prepare.h"
#include "recipe/context.h"
#include "spec/platforms.h"

/* A set: full tags of parts and steps, "<name>:<key>" of images, and names of unknown needs. */
static ImgMap *find_needed(const GPtrArray *plans)
{
    ImgMap *needed = img_map_new();
    g_autoptr(GPtrArray) targets = img_plan_all_targets(plans);
    img_foreach (const ImgTarget *, target, targets) {
        const ImgRecipe *recipe = target->recipe;
        if (!recipe) {
            img_map_set(needed, target->spec->name, "");
            continue;
        }
        g_autoptr(ImgList) tags = img_list_new(), steps = img_prepare_step_ids(target);
        img_list_addf(tags, "%s:%s", target->spec->name, recipe->key);
        img_list_addf(tags, IMG_DRAFT "%s:%s", target->spec->name, recipe->key);
        img_list_addf(tags, IMG_DRAFT_LAID "%s:%s", target->spec->name, recipe->key);
        img_list_addf(tags, IMG_DRAFT_FINISH "%s:%s", target->spec->name, recipe->key);
        img_list_addf(tags, IMG_DRAFT_UNDER "%s:%s", target->spec->name, recipe->key);
        img_list_addf(tags, IMG_DRAFT_OVER "%s:%s", target->spec->name, recipe->key);
        img_foreach (const ImgPart *, part, recipe->parts)
            g_ptr_array_add(tags, img_context_part_name(part));
        img_list_each (steps, id)
            img_list_addf(tags, IMG_LOCAL "step:%s", id);
        img_list_each (tags, tag)
            img_map_set(needed, tag, "");
    }
    return needed;
}

static int descending(const char *a, const char *b)
{
    return strcmp(b, a);
}

/* Of the builds of one @name_and_key, which is NULL for a part or a step, only the first is. */
static gboolean is_needed(ImgMap *needed, const char *tag, const char *name_and_key)
{
    if (!name_and_key)
        return img_map_get(needed, tag) != NULL;
    g_autofree char *name = g_strndup(name_and_key, strcspn(name_and_key, ":"));
    if (img_map_get(needed, name))
        return TRUE;
    return img_map_remove(needed, name_and_key);
}

/* Returns whether it was removed, or would have been. */
static gboolean prune_tag(ImgEngine *engine, ImgTask *task, const ImgPruneRequest *request,
                          ImgMap *needed, const char *tag)
{
    g_auto(GStrv) built = img_text_capture(IMG_LOCAL "(.*-linux-.*:[0-9a-f]{16})-.*", tag);
    const char *name_and_key = built ? built[0] : NULL;
    if (!img_text_matches(IMG_LOCAL "[^/]+", tag) || is_needed(needed, tag, name_and_key))
        return FALSE;
    g_autoptr(ImgLocalImage) image = img_image_inspect(engine, task, tag, NULL);
    if (!image || (img_clock_now() - image->tagged_at) / G_USEC_PER_SEC < request->min_age)
        return FALSE;
    if (request->dry_run)
        return TRUE;
    if (img_list_has(image->tags, name_and_key))
        img_image_remove(engine, task, name_and_key);
    return img_image_remove(engine, task, tag);
}

static gboolean prune_engine(ImgHosts *hosts, ImgTask *task, ImgEngineRole role,
                             const ImgPlatform *platform, const ImgPruneRequest *request,
                             const GPtrArray *plans, ImgList *removed, GError **error)
{
    ImgEngine *engine = img_hosts_engine(hosts, task, role, platform, error);
    if (!engine)
        return FALSE;
    g_autoptr(ImgList) tags = img_image_list_tags(engine, task, error);
    if (!tags)
        return FALSE;

    g_autoptr(ImgList) newest_first = img_list_sorted(tags, descending);
    g_autoptr(ImgMap) needed = find_needed(plans);
    img_list_each (newest_first, tag) {
        if (prune_tag(engine, task, request, needed, tag))
            img_list_add(removed, tag);
    }
    /* The classic builder leaves the stage in which a part was made. Nothing is built on those. */
    if (!request->dry_run)
        img_image_prune(engine, task, "imgctl.scaffold", request->min_age);
    return img_task_check(task, error);
}

/* What the catalog needs counts as used now. */
static gint64 prune_shelf(ImgHosts *hosts, const ImgPruneRequest *request, const GPtrArray *plans)
{
    gint64 now = g_get_real_time();
    g_autoptr(ImgMap) keys = img_map_new();
    g_autoptr(GPtrArray) targets = img_plan_all_targets(plans);
    img_foreach (const ImgTarget *, target, targets) {
        g_autoptr(ImgList) own = target->recipe ? img_target_stock_keys(target) : NULL;
        img_list_each (own, key)
            img_map_set(keys, key, "");
    }
    img_stocks_touch(hosts, keys);
    return img_shelf_prune(hosts->shelf, now - MAX(request->min_age, 1) * G_USEC_PER_SEC,
                           request->dry_run);
}

gboolean img_prune(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                   const ImgPruneRequest *request, ImgList *removed, gint64 *freed, GError **error)
{
    g_autoptr(GPtrArray) plans =
        img_plan_many(hosts, task, inputs, hosts->workspace->catalog->names, IMG_PLAN_RECIPE);
    img_foreach (const ImgPlan *, plan, plans) {
        if (img_error_status(plan->error) >= IMG_STATUS_UNAVAILABLE)
            return img_fail(error, plan->error->code, "cannot tell what is needed: %s",
                            plan->error->message);
    }
    *freed = prune_shelf(hosts, request, plans);
    if (!prune_engine(hosts, task, IMG_BUILD_ENGINE, NULL, request, plans, removed, error))
        return FALSE;
    img_map_each (hosts->workspace->settings->engines, engine) {
        if (!prune_engine(hosts, task, IMG_BUILD_ENGINE, img_platforms_find(engine->key), request,
                          plans, removed, error))
            return FALSE;
    }
    if (!img_hosts_test_elsewhere(hosts, NULL))
        return TRUE;
    return prune_engine(hosts, task, IMG_TEST_ENGINE, NULL, request, plans, removed, error);
}
