#include "recipe/seams.h"

#include "core/text.h"
#include "spec/contents.h"

static gboolean is_apart(const ImgRecipe *recipe, const ImgStep *step)
{
    return step->is_addition && recipe->additions == IMG_ADDITIONS_APART;
}

static gboolean may_look(const ImgRecipe *recipe, const ImgStep *step)
{
    return step->kind > IMG_STEP_LAST_SETTING && !step->stands_alone && !is_apart(recipe, step);
}

/* A variable that Dockerfile.base sets after the pip step must not reach it. */
static gboolean must_follow(const ImgRecipe *recipe, const ImgStep *step)
{
    return may_look(recipe, step) ||
           (recipe->wheels && step->kind == IMG_STEP_ENV && step->line > 0);
}

static void cut(ImgRecipe *recipe)
{
    gsize laid = 0;
    gboolean has_finish = FALSE;
    img_foreach (const ImgStep *, step, recipe->steps) {
        if (step->packages && step->packages == recipe->pip)
            recipe->wheels = step->packages;
        /* A late component stays with the parts that it follows. */
        gboolean is_late = step->packages && step->packages->after_parts;
        if (step->part || is_late)
            laid = step_index + 1;
        has_finish = laid > 0 && step_index >= laid && (has_finish || must_follow(recipe, step));
    }
    if (has_finish)
        recipe->finish = laid;
}

void img_seams_find(ImgRecipe *recipe)
{
    recipe->finish = recipe->steps->len;
    if (!recipe->own_dockerfile && recipe->additions != IMG_ADDITIONS_INLINE &&
        img_steps_can_resume(recipe->steps, recipe->steps->len))
        cut(recipe);
    img_foreach (const ImgStep *, step, recipe->steps) {
        if (step->part)
            g_ptr_array_add(recipe->trailing_parts, (ImgPart *)step->part);
        else if (img_seams_place(recipe, step_index) == IMG_IN_DRAFT && may_look(recipe, step))
            g_ptr_array_set_size(recipe->trailing_parts, 0);
    }
}

ImgStepHome img_seams_place(const ImgRecipe *recipe, gsize index)
{
    const ImgStep *step = recipe->steps->pdata[index];
    if (is_apart(recipe, step))
        return IMG_IN_ADDITIONS;
    if (recipe->wheels && step == recipe->wheels->run)
        return IMG_IN_WHEELS;
    return index >= recipe->finish ? IMG_IN_FINISH : IMG_IN_DRAFT;
}

gboolean img_seams_has_finish(const ImgRecipe *recipe)
{
    return recipe->finish < recipe->steps->len;
}
