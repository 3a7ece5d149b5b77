#include "pipeline/gather.h"

#include "pipeline/parts.h"
#include "pipeline/produce.h"

typedef struct {
    const ImgPlanBuilder *builder;
    ImgTask *task;
    const ImgMap *shared;
    const ImgLocalImage *base;
    const char *tag;
    ImgGathered *gathered;
} Work;

/* A workspace's Dockerfile.base may end in a stage that starts from something else. */
static gboolean lies_on(const ImgList *layers, const ImgLocalImage *base)
{
    return img_stack_common(layers, base->layers) == base->layers->len;
}

/* Leaves the tree NULL if the parts do not simply lie over what is there. */
static gboolean add_parts(const Work *work, const GPtrArray *parts, GError **error)
{
    ImgExtractor *extractor = work->builder->hosts->extractor;
    g_autoptr(ImgFileTree) listing =
        img_extract_listing(extractor, work->builder->engine, work->task, work->base, error);
    g_autoptr(ImgFileTree) steps = g_steal_pointer(&work->gathered->tree);
    g_autoptr(ImgFileTree) whole = listing ? img_filetree_copy(steps, error) : NULL;
    if (!whole)
        return FALSE;
    img_foreach (const ImgPart *, part, parts) {
        g_autoptr(ImgFileTree) files = img_parts_files(work->builder, work->task, part, error);
        if (!files)
            return FALSE;
        if (!img_filetree_lay_over(whole, files, listing))
            return TRUE;
    }
    work->gathered->tree = g_steal_pointer(&whole);
    return TRUE;
}

typedef struct {
    const Work *work;
    const GPtrArray *left_out;
    GError **error;
} Drafting;

/* The base is listed meanwhile. If that fails, it does so again when the list is needed. */
static void draft_or_list(gsize index, void *data)
{
    const Drafting *drafting = data;
    const Work *work = drafting->work;
    g_autoptr(GError) ignored = NULL;
    ImgHosts *hosts = work->builder->hosts;
    if (index == 0)
        work->gathered->draft =
            img_produce_draft(hosts, work->task, work->builder->target, work->shared,
                              drafting->left_out, work->tag, drafting->error);
    else
        img_filetree_unref(img_extract_listing(hosts->extractor, work->builder->engine, work->task,
                                               work->base, &ignored));
}

/* Additions that cannot be built apart cannot be told from the rest, so all is then the user's. */
static ImgChanges describe_draft(const Work *work, const GPtrArray *left_out)
{
    const ImgRecipe *recipe = work->builder->target->recipe;
    ImgChanges changes = {work->gathered->draft, work->base,
                          recipe->has_own_steps ? IMG_MAKER_BOTH : IMG_MAKER_INSTALLERS,
                          G_MAXINT64};
    img_foreach (const ImgPart *, part, recipe->parts) {
        if (left_out && g_ptr_array_find((GPtrArray *)left_out, part, NULL))
            continue;
        if (part->is_own)
            changes.maker = IMG_MAKER_BOTH;
        changes.parts_since =
            MIN(changes.parts_since, img_parts_made_at(work->builder, work->task, part));
    }
    if (recipe->additions == IMG_ADDITIONS_INLINE)
        changes.maker = IMG_MAKER_USER;
    return changes;
}

/* Builds a draft without the parts in @left_out, and lays those over its files. Leaves the tree
 * NULL if that cannot be done. */
static gboolean gather(const Work *work, const GPtrArray *left_out, GError **error)
{
    ImgGathered *gathered = work->gathered;
    img_local_image_free(gathered->draft);
    img_parallel(2, 2, draft_or_list, &(Drafting){work, left_out, error});
    if (!gathered->draft || !lies_on(gathered->draft->layers, work->base))
        return gathered->draft != NULL;

    gathered->drafted_at = g_get_monotonic_time();
    img_task_say(work->task, IMG_EVENT_STEP, "split into layers");
    ImgChanges changes = describe_draft(work, left_out);
    gathered->tree = img_extract_changes(work->builder->hosts->extractor, work->builder->engine,
                                         work->task, &changes, error);
    if (!gathered->tree || img_count(left_out) == 0)
        return gathered->tree != NULL;
    return add_parts(work, left_out, error);
}

gboolean img_gather_components(const ImgPlanBuilder *builder, ImgTask *task, const ImgMap *shared,
                               const ImgLocalImage *base, const char *tag, ImgGathered *gathered,
                               GError **error)
{
    Work work = {builder, task, shared, base, tag, gathered};
    const GPtrArray *trailing = builder->target->recipe->trailing_parts;
    if (!gather(&work, trailing, error))
        return FALSE;
    return gathered->tree || trailing->len == 0 || gather(&work, NULL, error);
}

void img_gathered_clear(ImgGathered *gathered)
{
    img_local_image_free(gathered->draft);
    img_filetree_unref(gathered->tree);
}
