#include "ledger/ingredients.h"

#define LOCKED_INPUT "locked packages of "

enum { NAMED_LIMIT = 8 };

void img_ingredients_free(ImgIngredients *ingredients)
{
    if (!ingredients)
        return;
    img_map_free(ingredients->inputs);
    img_map_free(ingredients->packages);
    g_free(ingredients);
}

static gboolean agree(const ImgMap *one, const ImgMap *other, const char *name)
{
    return g_strcmp0(img_map_get(one, name), img_map_get(other, name)) == 0;
}

/* The names in which @held differs from @target and from @latest, which may be NULL. */
static ImgList *list_differences(const ImgMap *held, const ImgMap *target, const ImgMap *latest)
{
    g_autoptr(ImgMap) both = img_map_copy(held);
    img_map_update(both, target);
    ImgList *names = img_list_new();
    img_map_each (both, pair) {
        if (!agree(held, target, pair->key) && !(latest && agree(held, latest, pair->key)))
            img_list_add(names, pair->key);
    }
    return names;
}

static void add_packages(ImgList *suspects, const ImgMap *held, const ImgMap *target,
                         const ImgMap *latest, const ImgMap *build)
{
    g_autoptr(ImgList) packages = list_differences(held, target, latest);
    img_list_each (packages, package) {
        const char *name = strchr(package, ' ') + 1, *version = img_map_get(held, package);
        if (!agree(held, build, package))
            continue;
        if (version)
            img_list_addf(suspects, "%s %s", name, version);
        else
            img_list_addf(suspects, "no %s", name);
    }
}

ImgList *img_ingredients_find_suspects(const ImgIngredients *held, const ImgIngredients *target,
                                       const ImgIngredients *latest, const ImgIngredients *build)
{
    ImgList *suspects = img_list_new();
    gboolean are_listed = held->packages && target->packages && build->packages;
    if (are_listed)
        add_packages(suspects, held->packages, target->packages, latest ? latest->packages : NULL,
                     build->packages);

    /* Without inventories, any set of packages that consumers have not had may hold the suspect. */
    const ImgMap *given = latest ? latest->inputs : target->inputs;
    g_autoptr(ImgList) inputs = list_differences(held->inputs, target->inputs, given);
    img_list_each (inputs, input) {
        gboolean is_unknown = !are_listed && g_str_has_prefix(input, LOCKED_INPUT) &&
                              !agree(build->inputs, target->inputs, input) &&
                              !agree(build->inputs, given, input);
        if (is_unknown || agree(held->inputs, build->inputs, input))
            img_list_addf(suspects, "%s%s", img_map_get(held->inputs, input) ? "" : "no ", input);
    }
    return suspects;
}

char *img_ingredients_join_suspects(const ImgList *suspects)
{
    g_autoptr(ImgList) first = img_list_copy(suspects);
    if (first->len > NAMED_LIMIT) {
        g_ptr_array_set_size(first, NAMED_LIMIT);
        img_list_addf(first, "and %u more", suspects->len - NAMED_LIMIT);
    }
    return img_list_join(first, ", ");
}
