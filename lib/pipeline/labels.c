#include "pipeline/labels.h"

#include "core/clock.h"
#include "core/json.h"
#include "core/release.h"
#include "core/text.h"

ImgMap *img_labels_make(const ImgWorkspace *workspace, const ImgPlan *plan, const char *build)
{
    const ImgRecipe *recipe = plan->target.recipe;
    ImgMap *labels = img_map_new();
    img_map_set(labels, "imgctl.format", "1");
    img_map_set(labels, IMG_LABEL_VERSION, IMG_RELEASE_VERSION);
    img_map_set(labels, IMG_LABEL_COMMIT, IMG_RELEASE_COMMIT);
    img_map_set(labels, IMG_LABEL_NAME, plan->spec->name);
    img_map_set(labels, IMG_LABEL_KEY, plan->run.key);
    img_map_set(labels, IMG_LABEL_CHECKS, plan->run.checks);
    if (recipe)
        img_map_put(labels, IMG_LABEL_INPUTS, img_canonical("%m", recipe->inputs));
    img_map_set(labels, "org.opencontainers.image.title", plan->spec->name);
    img_map_set(labels, "org.opencontainers.image.version", plan->run.key);
    /* The revision is written even when it is unknown, or a base's own would show through. */
    img_map_set(labels, IMG_LABEL_REVISION, img_text_or(workspace->commit, ""));
    const ImgPin *base = recipe ? recipe->origin : NULL;
    img_map_set(labels, IMG_LABEL_BASE_NAME, base ? base->ref : NULL);
    img_map_set(labels, IMG_LABEL_BASE_DIGEST, base ? base->digest : NULL);
    if (build) {
        img_map_set(labels, IMG_LABEL_BUILD, build);
        img_map_put(labels, IMG_LABEL_CREATED, img_clock_iso(plan->run.started));
    }
    if (plan->published)
        img_map_set(labels, IMG_LABEL_FOLLOWS, plan->latest ? plan->latest->id : "");
    if (plan->published && recipe)
        img_map_set(labels, IMG_LABEL_REBUILT, plan->is_rebuilt ? "true" : "false");
    return labels;
}

ImgMap *img_labels_read_inputs(const char *label)
{
    return img_json_text_to_map(label);
}
