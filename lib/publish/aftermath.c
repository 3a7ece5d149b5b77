#include "publish/aftermath.h"

#include "core/text.h"
#include "ledger/labels.h"
#include "published/repeats.h"
#include "registry/image.h"

static void add_locked_packages(ImgList *locked, const ImgLockEntry *entry, const ImgList *suspects)
{
    g_autoptr(ImgMap) by_folded = img_map_new();
    img_list_each (suspects, suspect) {
        g_autofree char *folded = img_text_fold_name(suspect);
        img_map_set(by_folded, folded, suspect);
    }
    img_map_each (entry->packages, step) {
        const ImgPackageSet *set = step->item;
        img_foreach (const ImgPackagePin *, pin, set->pins) {
            g_autofree char *words = g_strconcat(pin->name, " ", pin->version, NULL);
            g_autofree char *folded = img_text_fold_name(words);
            if (img_map_get(by_folded, folded))
                img_list_add_once(locked, img_map_get(by_folded, folded));
        }
    }
}

static char *read_label(ImgTask *task, const ImgPublished *published, const char *digest,
                        const ImgPlatform *platform, const char *name)
{
    g_autoptr(ImgRemoteImage) image = img_published_image(published, task, digest, platform, NULL);
    return g_strdup(img_text_or(img_remote_image_label(image, name), NULL));
}

static char *advise(const ImgList *locked, const char *commit)
{
    g_autofree char *joined = img_ingredients_join_suspects(locked);
    g_autofree char *way =
        commit ? g_strdup_printf("'git checkout %.12s -- " IMG_LOCK_PATH "'", commit)
               : g_strdup("restoring the earlier " IMG_LOCK_PATH);
    return g_strdup_printf("the lock still has %s; take that back by %s, or ask for other versions "
                           "in the catalog and run 'imgctl lock'",
                           joined, way);
}

ImgList *img_aftermath_find(ImgTask *task, const ImgPlanInputs *inputs, const ImgPlan *plan,
                            const char *held, const char *kept, char **advice)
{
    ImgList *all = img_list_new();
    g_autoptr(ImgList) locked = img_list_new();
    img_foreach (const ImgTarget *, target, plan->targets) {
        const ImgPlatform *platform = target->spec->platform;
        g_autoptr(ImgIngredients) bad = NULL, good = NULL;
        img_repeats_read(task, plan->published, held, platform, &bad, NULL);
        img_repeats_read(task, plan->published, kept, platform, &good, NULL);
        if (!bad || !good)
            continue;
        g_autoptr(ImgList) suspects = img_ingredients_find_suspects(bad, good, NULL, bad);
        img_list_each (suspects, suspect)
            img_list_add_once(all, suspect);

        const ImgLockEntry *entry = img_map_find(inputs->lock, target->spec->id);
        if (!entry)
            continue;
        g_autofree char *base =
            read_label(task, plan->published, held, platform, IMG_LABEL_BASE_DIGEST);
        g_autofree char *words = g_strconcat("its base, ", entry->base->ref, NULL);
        if (img_list_has(suspects, "base image") && img_text_is(base, entry->base->digest))
            img_list_add_once(locked, words);
        add_locked_packages(locked, entry, suspects);
    }
    if (locked->len > 0) {
        g_autofree char *commit = read_label(task, plan->published, kept, NULL, IMG_LABEL_REVISION);
        *advice = advise(locked, commit);
    }
    return all;
}
