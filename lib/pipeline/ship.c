#include "pipeline/ship.h"

#include "pipeline/parts.h"
#include "pipeline/publish.h"
#include "registry/image.h"

static ImgStack *find_stack(ImgTask *task, const ImgPlan *plan, const char *digest)
{
    if (!digest)
        return NULL;
    return img_registry_stack(plan->published->registry, task,
                              plan->published->destination->repository, digest,
                              plan->spec->platform, NULL);
}

ImgStack *img_ship_find_latest(ImgTask *task, const ImgPlan *plan)
{
    if (!plan->published)
        return NULL;
    return find_stack(task, plan, img_ledger_digest(plan->published->ledger, IMG_LATEST));
}

ImgArtifact *img_ship_image(ImgHosts *hosts, ImgTask *task, const ImgPlan *plan,
                            ImgPublished *published, const ImgMade *made, const char *build,
                            ImgCost *cost, GError **error)
{
    const ImgSettings *settings = hosts->workspace->settings;
    const ImgRecipe *recipe = plan->target.recipe;
    const char *latest = img_ledger_digest(plan->published->ledger, IMG_LATEST);
    g_autoptr(ImgStack) before = find_stack(task, plan, latest);
    g_autoptr(ImgDestination) parts =
        recipe->parts->len > 0 ? img_destination_new(settings, IMG_PARTS_NAME, NULL) : NULL;
    ImgPublication publication = {
        made->local,           made->assembly, build,  plan->spec->platform,
        settings->compression, recipe->origin, before, parts ? parts->repository : NULL};
    ImgArtifact *artifact = img_publish_image(hosts, task, published, &publication, error);
    if (!artifact)
        return NULL;
    img_parts_publish(hosts, task, plan);

    g_autoptr(ImgStack) now = find_stack(task, plan, artifact->digest);
    if (now && (before || !latest))
        *cost = img_stack_cost(now, before);
    return artifact;
}
