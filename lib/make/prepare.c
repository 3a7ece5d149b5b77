#include "make/prepare.h"

#include "make/parts.h"

ImgList *img_prepare_step_ids(const ImgTarget *target)
{
    const ImgRecipe *recipe = target->recipe;
    ImgList *ids = img_list_new();
    for (guint i = 0; recipe && i < recipe->step_ends->len; i++) {
        g_autofree char *steps =
            img_steps_text(recipe->steps, g_array_index(recipe->step_ends, gsize, i));
        g_ptr_array_add(ids, img_recipe_key("[%s,%s,%m,%b,?%s]", img_pin_identity(recipe->origin),
                                            steps, recipe->arguments, target->decision.refresh,
                                            target->last_bad ? target->last_bad->stamp : NULL));
    }
    return ids;
}

ImgMap *img_prepare_find_shared(const GPtrArray *plans)
{
    ImgMap *users = img_map_new_of(img_array_free);
    g_autoptr(GPtrArray) targets = img_plan_all_targets(plans);
    img_foreach (const ImgTarget *, target, targets) {
        if (target->decision.action != IMG_ACTION_BUILD)
            continue;
        g_autoptr(ImgList) ids = img_prepare_step_ids(target);
        img_list_each (ids, id)
            img_list_add(img_map_list(users, id), target->spec->name);
    }
    return users;
}

typedef struct {
    const ImgTargetBuilder *builder;
    const char *id;
    gsize length;
} Steps;

static gpointer build_steps(ImgTask *task, void *data, GError **error)
{
    const Steps *steps = data;
    const ImgTargetBuilder *builder = steps->builder;
    g_autoptr(ImgContext) context =
        img_context_for_steps(builder->hosts->workspace, builder->target->recipe, steps->length);
    g_autofree char *tag = g_strconcat(IMG_LOCAL "step:", steps->id, NULL);
    return img_builder_run(builder, task, context, tag, IMG_BUILD_CACHED, error);
}

static const ImgLocalImage *build_steps_once(Steps *steps, ImgTask *task, GError **error)
{
    return img_once(steps->builder->hosts->once, steps->id, task, build_steps, steps,
                    (GDestroyNotify)img_local_image_free, error);
}

/* Steps are built on their own wherever the images that share them part ways, so that they run once
 * even if those start at the same moment. An image whose steps need its parts also has all before
 * them built ahead, while those are being made. */
static gboolean is_built_ahead(const ImgTargetBuilder *builder, const ImgList *ids, gsize index)
{
    const ImgMap *shared = builder->options.shared;
    const char *next = img_at(ids, index + 1);
    gsize users = img_count(img_map_find(shared, ids->pdata[index]));
    gboolean ways_part = users >= 2 && img_count(img_map_find(shared, next)) != users;
    const ImgRecipe *recipe = builder->target->recipe;
    return ways_part || (!next && recipe->parts->len > recipe->trailing_parts->len);
}

static gboolean build_shared_steps(const ImgTargetBuilder *builder, ImgTask *task, GError **error)
{
    const ImgRecipe *recipe = builder->target->recipe;
    g_autoptr(ImgList) ids = img_prepare_step_ids(builder->target);
    img_list_each (ids, id) {
        if (!is_built_ahead(builder, ids, id_index))
            continue;
        Steps steps = {builder, id, g_array_index(recipe->step_ends, gsize, id_index)};
        if (!build_steps_once(&steps, task, error))
            return FALSE;
    }
    return TRUE;
}

typedef struct {
    const ImgTargetBuilder *builder;
    ImgTask *task;
} Preparation;

/* The shared steps come first, and then each part. */
static gboolean prepare_one(gsize index, void *data, GError **error)
{
    const Preparation *work = data;
    if (index == 0)
        return build_shared_steps(work->builder, work->task, error);
    const ImgPart *part = work->builder->target->recipe->parts->pdata[index - 1];
    return img_parts_get(work->builder, work->task, part, error) != NULL;
}

gboolean img_prepare_all(const ImgTargetBuilder *builder, ImgTask *task, GError **error)
{
    guint count = builder->target->recipe->parts->len + 1;
    return img_parallel_try(count, count, prepare_one, &(Preparation){builder, task}, error);
}

gboolean img_prepare_step(const ImgTargetBuilder *builder, ImgTask *task,
                          const ImgPackageStep *step, GError **error)
{
    const ImgRecipe *recipe = builder->target->recipe;
    if (step->part)
        return img_builder_pull(builder, task, img_map_find(recipe->pins, "micromamba"), error) !=
               NULL;
    if (step->after_parts)
        return img_prepare_all(builder, task, error);

    g_autoptr(ImgList) ids = img_prepare_step_ids(builder->target);
    Steps steps = {.builder = builder};
    img_list_each (ids, id) {
        gsize end = g_array_index(recipe->step_ends, gsize, id_index);
        if (end < step->end)
            steps = (Steps){builder, id, end};
    }
    return !steps.id || build_steps_once(&steps, task, error) != NULL;
}

/* A run with other scripts may take the steps' tag over, and not every builder starts from an id.
 * So their image gets a tag that can name no other. */
static char *name_steps(Steps *steps, ImgTask *task, GError **error)
{
    const ImgLocalImage *image = build_steps_once(steps, task, error);
    if (!image)
        return NULL;
    g_autofree char *tag = img_canonical_hash(IMG_KEY_LENGTH, "%s", image->id);
    if (!img_image_tag(steps->builder->engine, task, image->id, IMG_LOCAL "resumed", tag, error))
        return NULL;
    return g_strconcat(IMG_LOCAL "resumed:", tag, NULL);
}

ImgContext *img_prepare_draft(const ImgTargetBuilder *builder, ImgTask *task,
                              const GPtrArray *left_out, GError **error)
{
    const ImgRecipe *recipe = builder->target->recipe;
    gboolean needs_parts = img_count(left_out) < recipe->parts->len;
    if (needs_parts ? !img_prepare_all(builder, task, error)
                    : !build_shared_steps(builder, task, error))
        return NULL;
    g_autoptr(ImgList) ids = img_prepare_step_ids(builder->target);
    Steps last = {0};
    img_list_each (ids, id) {
        if (is_built_ahead(builder, ids, id_index))
            last = (Steps){builder, id, g_array_index(recipe->step_ends, gsize, id_index)};
    }
    g_autofree char *built = last.id ? name_steps(&last, task, error) : NULL;
    if (last.id && !built)
        return NULL;
    return img_context_for_draft(builder->hosts->workspace, recipe, left_out, built, last.length);
}
