#include "make/foundation.h"

#include "core/digest.h"
#include "make/parts.h"
#include "make/prepare.h"
#include "recipe/stockkeys.h"

typedef struct {
    const ImgTargetBuilder *builder;
    ImgTask *task;
    const ImgLocalImage *base;
    const char *tag;
    const char *key;           /* Of the draft; NULL if it is not kept. */
    const GPtrArray *left_out; /* Of ImgPart; may be NULL. */
    ImgFoundation *made;
} Work;

/* A workspace's Dockerfile.base may end in a stage that starts from something else. */
static gboolean lies_on(const ImgList *layers, const ImgLocalImage *base)
{
    return img_stack_common(layers, base->layers) == base->layers->len;
}

/* Additions that cannot be built apart cannot be told from the rest, so all is then the user's. */
static ImgChanges describe_draft(const Work *work, const ImgLocalImage *draft)
{
    const ImgRecipe *recipe = work->builder->target->recipe;
    ImgChanges changes = {draft, work->base,
                          recipe->has_own_steps ? IMG_MAKER_BOTH : IMG_MAKER_INSTALLERS,
                          G_MAXINT64};
    img_foreach (const ImgPart *, part, img_count(work->left_out) > 0 ? NULL : recipe->parts) {
        if (part->is_own)
            changes.maker = IMG_MAKER_BOTH;
        changes.parts_since =
            MIN(changes.parts_since, img_parts_made_at(work->builder, work->task, part));
    }
    if (recipe->additions == IMG_ADDITIONS_INLINE)
        changes.maker = IMG_MAKER_USER;
    return changes;
}

static gboolean build_draft(const Work *work, GError **error)
{
    const ImgTargetBuilder *builder = work->builder;
    ImgFoundation *made = work->made;
    g_autoptr(ImgContext) context = img_prepare_draft(builder, work->task, work->left_out, error);
    g_autoptr(ImgLocalImage) draft =
        context ? img_builder_run(builder, work->task, context, work->tag, IMG_BUILD_CACHED, error)
                : NULL;
    if (!draft)
        return FALSE;
    made->is_drafted = TRUE;
    if (!lies_on(draft->layers, work->base))
        return TRUE;

    made->built_at = g_get_monotonic_time();
    img_task_say(work->task, IMG_EVENT_STEP, "split into layers");
    g_free(made->settings);
    made->settings = g_strdup(draft->settings);
    ImgChanges changes = describe_draft(work, draft);
    made->tree = img_extract_changes(builder->hosts->extractor, builder->engine, work->task,
                                     &changes, error);
    return made->tree != NULL;
}

static const ImgStock *make_stock(void *data, GError **error)
{
    const Work *work = data;
    if (!build_draft(work, error))
        return NULL;
    g_autoptr(ImgFileTree) tree = g_steal_pointer(&work->made->tree);
    if (!tree)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "the engine built on another base");
    return img_stocks_add(work->builder->stocks, work->key, NULL, tree, work->made->settings,
                          error);
}

static gboolean obtain_draft(Work *work, GError **error)
{
    if (!work->key)
        return build_draft(work, error);
    const ImgStock *stock = img_stocks_obtain(work->builder->stocks, work->key, IMG_STOCK_LASTS,
                                              make_stock, work, error);
    if (!stock)
        return FALSE;
    if (!work->made->is_drafted)
        img_task_say(work->task, IMG_EVENT_REUSE, "the system's packages are known");
    g_free(work->made->settings);
    work->made->settings = g_strdup(stock->settings);
    work->made->tree = img_filetree_ref(stock->tree);
    return TRUE;
}

/* The draft comes first, then the list of the base's files, and then each part. */
static gboolean gather(gsize index, void *data, GError **error)
{
    Work *work = data;
    const ImgTargetBuilder *builder = work->builder;
    if (index == 0)
        return obtain_draft(work, error);
    if (index > 1)
        return img_parts_stock(builder, work->task, work->left_out->pdata[index - 2], error) !=
               NULL;
    work->made->listing = img_extract_listing(builder->hosts->extractor, builder->engine,
                                              work->task, work->base, error);
    return work->made->listing != NULL;
}

/* Leaves the tree NULL if the parts do not simply lie over what is there. */
static gboolean lay_parts(const Work *work, GError **error)
{
    g_autoptr(ImgFileTree) draft = g_steal_pointer(&work->made->tree);
    g_autoptr(ImgFileTree) whole = img_filetree_copy(draft, error);
    if (!whole)
        return FALSE;
    img_foreach (const ImgPart *, part, work->left_out) {
        const ImgStock *stock = img_parts_stock(work->builder, work->task, part, error);
        if (!stock)
            return FALSE;
        if (!img_filetree_lay_over(whole, stock->tree, work->made->listing))
            return TRUE;
    }
    work->made->tree = g_steal_pointer(&whole);
    return TRUE;
}

/* Parts that the engine has copied in are stocked only for the sake of other machines. */
static gboolean stock_parts(const Work *work, GError **error)
{
    const ImgTarget *target = work->builder->target;
    img_foreach (const ImgPart *, part, target->published ? target->recipe->parts : NULL) {
        if (!img_parts_stock(work->builder, work->task, part, error))
            return FALSE;
    }
    return TRUE;
}

gboolean img_foundation_make(const ImgTargetBuilder *builder, ImgTask *task, const ImgBase *base,
                             const char *tag, ImgFoundation *made, GError **error)
{
    const ImgRecipe *recipe = builder->target->recipe;
    g_autofree char *key = img_stock_key_of_draft(recipe, builder->target->spec);
    Work work = {builder, task, base->image, tag, key, recipe->trailing_parts, made};
    guint count = 2 + work.left_out->len;
    if (!img_parallel_try(count, count, gather, &work, error))
        return FALSE;
    if (work.left_out->len == 0)
        return stock_parts(&work, error);
    made->built_at = g_get_monotonic_time();
    if (made->tree && !lay_parts(&work, error))
        return FALSE;
    work.left_out = NULL;
    return made->tree || build_draft(&work, error);
}

void img_foundation_clear(ImgFoundation *foundation)
{
    img_filetree_unref(foundation->tree);
    img_filetree_unref(foundation->listing);
    g_free(foundation->settings);
}

ImgLocalImage *img_foundation_load_over(const ImgTargetBuilder *builder, ImgTask *task,
                                        const ImgBase *base, const ImgAssembly *assembly,
                                        const char *name, GError **error)
{
    ImgLoadRequest request = {builder->engine, assembly,    name,
                              base->image->id, base->stack, builder->hosts->packing};
    return img_load_image(builder->hosts->loads, task, &request, error);
}

ImgAssembly *img_foundation_assemble(ImgTask *task, const ImgBase *base, const ImgFileTree *tree,
                                     const char *settings, ImgAssembly *used, GError **error)
{
    ImgAssemblyRequest request = {
        tree,        base->image->layers, base->stack, settings, .created = IMG_ASSEMBLY_TIMELESS,
        .used = used};
    return img_assembly_new(task, &request, error);
}

char *img_foundation_load(const ImgTargetBuilder *builder, ImgTask *task, const ImgBase *base,
                          const ImgFoundation *foundation, GError **error)
{
    g_autoptr(ImgAssembly) assembly =
        img_foundation_assemble(task, base, foundation->tree, foundation->settings, NULL, error);
    if (!assembly)
        return NULL;
    g_autofree char *digest = img_digest_of_bytes(assembly->config);
    g_autofree char *name =
        g_strdup_printf(IMG_LOCAL "foundation:%.*s", IMG_KEY_LENGTH, img_digest_hex(digest));
    g_autoptr(ImgLocalImage) image =
        img_foundation_load_over(builder, task, base, assembly, name, error);
    return image ? g_steal_pointer(&name) : NULL;
}
