#include "make/draft.h"

#include "make/parts.h"
#include "make/prepare.h"

typedef struct {
    const ImgTargetBuilder *builder;
    ImgTask *task;
    const ImgLocalImage *base;
    const char *tag;
    ImgDraft *draft;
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
    g_autoptr(ImgFileTree) steps = g_steal_pointer(&work->draft->tree);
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
    work->draft->tree = g_steal_pointer(&whole);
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
    const ImgTargetBuilder *builder = work->builder;
    if (index > 0) {
        g_autoptr(GError) ignored = NULL;
        img_filetree_unref(img_extract_listing(builder->hosts->extractor, builder->engine,
                                               work->task, work->base, &ignored));
        return;
    }
    g_autoptr(ImgContext) context =
        img_prepare_draft(builder, work->task, drafting->left_out, drafting->error);
    if (context)
        work->draft->image = img_builder_run(builder, work->task, context, work->tag,
                                             IMG_BUILD_CACHED, drafting->error);
}

/* Additions that cannot be built apart cannot be told from the rest, so all is then the user's. */
static ImgChanges describe_draft(const Work *work, const GPtrArray *left_out)
{
    const ImgRecipe *recipe = work->builder->target->recipe;
    ImgChanges changes = {work->draft->image, work->base,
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
    ImgDraft *draft = work->draft;
    g_clear_pointer(&draft->image, img_local_image_free);
    img_parallel(2, 2, draft_or_list, &(Drafting){work, left_out, error});
    if (!draft->image || !lies_on(draft->image->layers, work->base))
        return draft->image != NULL;

    draft->built_at = g_get_monotonic_time();
    img_task_say(work->task, IMG_EVENT_STEP, "split into layers");
    ImgChanges changes = describe_draft(work, left_out);
    draft->tree = img_extract_changes(work->builder->hosts->extractor, work->builder->engine,
                                      work->task, &changes, error);
    if (!draft->tree || img_count(left_out) == 0)
        return draft->tree != NULL;
    return add_parts(work, left_out, error);
}

gboolean img_draft_build(const ImgTargetBuilder *builder, ImgTask *task, const ImgLocalImage *base,
                         const char *tag, ImgDraft *draft, GError **error)
{
    Work work = {builder, task, base, tag, draft};
    const GPtrArray *trailing = builder->target->recipe->trailing_parts;
    if (!gather(&work, trailing, error))
        return FALSE;
    return draft->tree || trailing->len == 0 || gather(&work, NULL, error);
}

void img_draft_clear(ImgDraft *draft)
{
    img_local_image_free(draft->image);
    img_filetree_unref(draft->tree);
}
