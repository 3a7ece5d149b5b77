#include "plan/target.h"

#include "core/counted.h"
#include "recipe/context.h"
#include "recipe/stockkeys.h"

ImgTarget *img_target_new(ImgSpec *spec)
{
    return img_counted_new(ImgTarget, .spec = spec, .donors = img_map_new_of(img_parent_unref),
                           .donor_pins = img_map_new_of(img_pin_unref),
                           .problems = img_problems_copy(spec->problems));
}

ImgTarget *img_target_borrow(const ImgTarget *lender)
{
    ImgTarget *target = img_counted_new(ImgTarget, 0);
    *target = *lender;
    target->pins = NULL;
    target->recipe = NULL;
    target->twin = NULL;
    target->lender = img_target_ref(lender);
    return target;
}

static void target_clear(ImgTarget *target)
{
    img_target_unref(target->twin);
    img_lock_entry_free(target->pins);
    img_recipe_free(target->recipe);
    if (target->lender) {
        img_target_unref(target->lender);
        return;
    }
    img_spec_free(target->spec);
    img_parent_unref(target->parent);
    img_pin_unref(target->parent_pin);
    img_map_free(target->donors);
    img_map_free(target->donor_pins);
    img_published_unref(target->published);
    g_free(target->reason);
    img_array_free(target->awaits);
    img_array_free(target->problems);
    g_clear_error(&target->error);
}
IMG_DEFINE_COUNTED(ImgTarget, img_target, target, target_clear)

const ImgPackageStep *img_target_unsolved(const ImgTarget *target)
{
    img_foreach (const ImgPackageStep *, step, target->recipe->package_steps) {
        if (step->wants && !step->set)
            return step;
    }
    return NULL;
}

/* The pip step may be solved on the twin, and the twin needs nothing of the image's. */
const ImgTarget *img_target_to_solve(const ImgTarget *target)
{
    if (target->twin && img_target_unsolved(target->twin))
        return target->twin;
    return img_target_unsolved(target) ? target : NULL;
}

ImgList *img_target_stock_keys(const ImgTarget *target)
{
    ImgList *keys = img_stock_keys(target->recipe, target->spec);
    g_autoptr(ImgList) of_twin = target->twin ? img_target_stock_keys(target->twin) : NULL;
    img_list_extend(keys, of_twin);
    return keys;
}

char *img_target_build(const ImgTarget *target)
{
    return g_strconcat(target->run.key, "-", target->run.stamp, NULL);
}

char *img_target_local_tag(const ImgTarget *target)
{
    g_autofree char *build = img_target_build(target);
    return g_strconcat(IMG_LOCAL, target->spec->name, ":", build, NULL);
}

char *img_target_tell(const ImgTarget *target, const char *text)
{
    if (!target->run.in_index)
        return g_strdup(text);
    return g_strconcat(target->spec->platform_name, ": ", text, NULL);
}

ImgParent *img_parent_new(const ImgTarget *target)
{
    return img_counted_new(ImgParent, .target = img_target_ref(target));
}

static void parent_clear(ImgParent *parent)
{
    img_target_unref(parent->target);
    g_free(parent->digest);
    g_free(parent->build);
    g_clear_error(&parent->error);
}
IMG_DEFINE_COUNTED(ImgParent, img_parent, parent, parent_clear)
