#include "plan/labels.h"

#include "core/clock.h"
#include "core/release.h"
#include "core/text.h"

/* @recipe and @build may be NULL. */
static ImgMap *make_labels(const ImgWorkspace *workspace, const char *name, const ImgRun *run,
                           const ImgRecipe *recipe, const char *build)
{
    ImgMap *labels = img_map_new();
    img_map_set(labels, "imgctl.format", "1");
    img_map_set(labels, IMG_LABEL_VERSION, IMG_RELEASE_VERSION);
    img_map_set(labels, IMG_LABEL_COMMIT, IMG_RELEASE_COMMIT);
    img_map_set(labels, IMG_LABEL_NAME, name);
    img_map_set(labels, IMG_LABEL_KEY, run->key);
    img_map_set(labels, IMG_LABEL_CHECKS, run->checks);
    if (recipe)
        img_map_put(labels, IMG_LABEL_INPUTS, img_canonical("%m", recipe->inputs));
    img_map_set(labels, "org.opencontainers.image.title", name);
    img_map_set(labels, "org.opencontainers.image.version", run->key);
    /* The revision is written even when it is unknown, or a base's own would show through. */
    img_map_set(labels, IMG_LABEL_REVISION, img_text_or(workspace->commit, ""));
    const ImgPin *base = recipe ? recipe->origin : NULL;
    img_map_set(labels, IMG_LABEL_BASE_NAME, base ? base->ref : NULL);
    img_map_set(labels, IMG_LABEL_BASE_DIGEST, base ? base->digest : NULL);
    if (build) {
        img_map_set(labels, IMG_LABEL_BUILD, build);
        img_map_put(labels, IMG_LABEL_CREATED, img_clock_iso(run->started));
    }
    return labels;
}

char *img_labels_of_donors(const ImgTarget *target)
{
    g_autoptr(ImgMap) digests = img_map_new();
    img_map_each (target->donor_pins, donor)
        img_map_set(digests, donor->key, img_text_or(((const ImgPin *)donor->item)->digest, ""));
    return img_map_size(digests) > 0 ? img_canonical("%m", digests) : NULL;
}

ImgMap *img_labels_of_target(const ImgWorkspace *workspace, const ImgTarget *target,
                             const char *build)
{
    ImgMap *labels =
        make_labels(workspace, target->spec->name, &target->run, target->recipe, build);
    g_autofree char *copied = img_labels_of_donors(target);
    img_map_set(labels, IMG_LABEL_COPIED, copied);
    /* The title and the version are ours only if the entry has none. */
    img_map_each (target->spec->entry->image_labels, own)
        img_map_remove(labels, own->key);
    if (target->published) {
        img_map_set(labels, IMG_LABEL_FOLLOWS, target->latest ? target->latest->id : "");
        img_map_set(labels, IMG_LABEL_REBUILT, target->is_rebuilt ? "true" : "false");
    }
    return labels;
}

ImgMap *img_labels_of_index(const ImgWorkspace *workspace, const ImgPlan *plan, const char *build)
{
    ImgMap *labels = make_labels(workspace, plan->spec->name, &plan->run, NULL, build);
    img_map_set(labels, IMG_LABEL_FOLLOWS, plan->latest ? plan->latest->id : "");
    return labels;
}
