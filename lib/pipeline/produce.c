#include "pipeline/produce.h"

#include "core/text.h"
#include "engine/fault.h"
#include "pipeline/labels.h"
#include "pipeline/parts.h"
#include "recipe/context.h"

ImgList *img_produce_step_ids(const ImgTarget *target)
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

ImgMap *img_produce_find_shared(const GPtrArray *plans)
{
    ImgMap *users = img_map_new_of(img_array_free);
    g_autoptr(GPtrArray) targets = img_plan_all_targets(plans);
    img_foreach (const ImgTarget *, target, targets) {
        if (target->decision.action != IMG_ACTION_BUILD)
            continue;
        g_autoptr(ImgList) ids = img_produce_step_ids(target);
        img_list_each (ids, id)
            img_list_add(img_map_list(users, id), target->spec->name);
    }
    return users;
}

typedef struct {
    const ImgPlanBuilder *builder;
    const char *id;
    gsize length;
} Steps;

static gpointer build_steps(ImgTask *task, void *data, GError **error)
{
    const Steps *steps = data;
    const ImgPlanBuilder *builder = steps->builder;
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
 * even if those start at the same moment. An image with parts also has all its steps built ahead,
 * while those are being made. */
static gboolean is_built_ahead(const ImgRecipe *recipe, const ImgMap *shared, const ImgList *ids,
                               gsize index)
{
    const char *next = img_at(ids, index + 1);
    gsize users = img_count(img_map_find(shared, ids->pdata[index]));
    gboolean ways_part = users >= 2 && img_count(img_map_find(shared, next)) != users;
    return ways_part || (!next && recipe->parts->len > 0);
}

static gboolean build_shared_steps(const ImgPlanBuilder *builder, ImgTask *task,
                                   const ImgMap *shared, GError **error)
{
    const ImgRecipe *recipe = builder->target->recipe;
    g_autoptr(ImgList) ids = img_produce_step_ids(builder->target);
    img_list_each (ids, id) {
        if (!is_built_ahead(recipe, shared, ids, id_index))
            continue;
        Steps steps = {builder, id, g_array_index(recipe->step_ends, gsize, id_index)};
        if (!build_steps_once(&steps, task, error))
            return FALSE;
    }
    return TRUE;
}

typedef struct {
    const ImgPlanBuilder *builder;
    ImgTask *task;
    const ImgMap *shared;
    const ImgPart *part; /* NULL for the steps. */
    GError *error;
} Ingredient;

static void prepare_one(gsize index, void *data)
{
    Ingredient *ingredient = (Ingredient *)data + index;
    if (ingredient->part)
        img_parts_get(ingredient->builder, ingredient->task, ingredient->part, &ingredient->error);
    else
        build_shared_steps(ingredient->builder, ingredient->task, ingredient->shared,
                           &ingredient->error);
}

static gboolean prepare(const ImgPlanBuilder *builder, ImgTask *task, const ImgMap *shared,
                        GError **error)
{
    const GPtrArray *parts = builder->target->recipe->parts;
    gsize count = parts->len + 1;
    g_autofree Ingredient *ingredients = g_new(Ingredient, count);
    for (gsize i = 0; i < count; i++)
        ingredients[i] =
            (Ingredient){builder, task, shared, i > 0 ? parts->pdata[i - 1] : NULL, NULL};
    img_parallel(count, count, prepare_one, ingredients);

    g_autoptr(GError) first = NULL;
    for (gsize i = 0; i < count; i++)
        img_error_keep_first(&first, ingredients[i].error);
    if (first)
        return img_pass_on(error, first);
    return TRUE;
}

/* What comes before @step is built on its own, since other images are likely to have it too. */
static gboolean prepare_for(const ImgPlanBuilder *builder, ImgTask *task,
                            const ImgPackageStep *step, GError **error)
{
    const ImgRecipe *recipe = builder->target->recipe;
    if (step->part)
        return img_builder_pull(builder, task, img_map_find(recipe->pins, "micromamba"), error) !=
               NULL;
    if (step->after_parts)
        return prepare(builder, task, NULL, error);

    g_autoptr(ImgList) ids = img_produce_step_ids(builder->target);
    Steps steps = {.builder = builder};
    img_list_each (ids, id) {
        gsize end = g_array_index(recipe->step_ends, gsize, id_index);
        if (end < step->end)
            steps = (Steps){builder, id, end};
    }
    return !steps.id || build_steps_once(&steps, task, error) != NULL;
}

ImgLocalImage *img_produce_solution(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                                    const ImgPackageStep *step, const ImgFileSet *orders,
                                    const char *tag, GError **error)
{
    ImgPlanBuilder builder = {hosts, .target = target};
    if (!img_builder_start(&builder, task, error) || !prepare_for(&builder, task, step, error))
        return NULL;
    g_autoptr(ImgContext) context = img_context_for_solving(hosts->workspace, target->recipe, step);
    img_fileset_add_all(context->files, orders);
    return img_builder_run(&builder, task, context, tag,
                           step->part ? IMG_BUILD_PART : IMG_BUILD_CACHED, error);
}

/* A run with other scripts may take the steps' tag over, and not every builder starts from an id.
 * So their image gets a tag that can name no other. The caller frees it. */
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

ImgLocalImage *img_produce_draft(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                                 const ImgMap *shared, const GPtrArray *left_out, const char *tag,
                                 GError **error)
{
    ImgPlanBuilder builder = {hosts, .target = target};
    if (!img_builder_start(&builder, task, error) || !prepare(&builder, task, shared, error))
        return NULL;

    const ImgRecipe *recipe = target->recipe;
    g_autoptr(ImgList) ids = img_produce_step_ids(target);
    Steps last = {0};
    img_list_each (ids, id) {
        if (is_built_ahead(recipe, shared, ids, id_index))
            last = (Steps){&builder, id, g_array_index(recipe->step_ends, gsize, id_index)};
    }
    g_autofree char *built = last.id ? name_steps(&last, task, error) : NULL;
    if (last.id && !built)
        return NULL;
    g_autoptr(ImgContext) context =
        img_context_for_draft(hosts->workspace, recipe, left_out, built, last.length);
    return img_builder_run(&builder, task, context, tag, IMG_BUILD_CACHED, error);
}

ImgLocalImage *img_produce_image(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                                 const ImgMap *shared, const char *build, GError **error)
{
    const ImgRecipe *recipe = target->recipe;
    ImgPlanBuilder builder = {hosts, .target = target};
    if (!img_builder_start(&builder, task, error) || !prepare(&builder, task, shared, error))
        return NULL;

    g_autoptr(ImgMap) labels = img_labels_of_target(hosts->workspace, target, build);
    g_autoptr(ImgContext) context = img_context_for_image(hosts->workspace, recipe, labels);
    g_autofree char *tag = g_strconcat(IMG_LOCAL, target->spec->name, ":", build, NULL);
    ImgBuildMode mode =
        target->decision.refresh && recipe->own_dockerfile ? IMG_BUILD_UNCACHED : IMG_BUILD_CACHED;
    ImgLocalImage *image = img_builder_run(&builder, task, context, tag, mode, error);
    if (!image && recipe->own_dockerfile &&
        img_fault_is(IMG_FAULT_COPY_SOURCE_MISSING, (*error)->message))
        img_error_append(
            error, "\nPaths start at the entry's `context`, by default the Dockerfile's folder.");
    return image;
}
