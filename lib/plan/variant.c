#include "plan/variant.h"

static const ImgPin *find_pin(const char *reference, G_GNUC_UNUSED gboolean optional, void *entry,
                              G_GNUC_UNUSED GError **error)
{
    return img_map_find(((const ImgLockEntry *)entry)->others, reference);
}

ImgTarget *img_variant_new(const ImgWorkspace *workspace, const ImgTarget *like,
                           const ImgTarget *solved, const GPtrArray *pip, GError **error)
{
    g_autoptr(ImgTarget) variant = img_target_borrow(like);
    variant->pins = img_lock_entry_copy(solved->pins);
    if (pip) {
        const ImgPackageStep *step = solved->recipe->pip;
        ImgPackageSet *set = img_package_set_of(step->id, like->spec->platform_name, pip);
        set->wants = g_strdup(step->wants);
        img_map_put(variant->pins->packages, step->id, set);
    }
    ImgRecipeSources sources = {like->recipe->origin,    find_pin,        variant->pins, TRUE,
                                variant->pins->packages, like->donor_pins};
    variant->recipe = img_recipe_new(workspace, like->spec, &sources, error);
    if (!variant->recipe)
        return NULL;
    if (img_target_unsolved(variant))
        return img_fail_null(
            error, IMG_ERROR_INVALID,
            "the files that it reads changed while it was being built; run it again");
    return g_steal_pointer(&variant);
}
