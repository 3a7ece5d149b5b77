#include "make/assemble.h"

#include "core/clock.h"
#include "core/text.h"
#include "layer/merge.h"
#include "make/builder.h"
#include "make/parts.h"
#include "make/prepare.h"
#include "plan/labels.h"
#include "sync/blob.h"

enum { CLEANUP_LIMIT_S = 60 };

typedef struct {
    ImgLocalImage *image;
    gint64 built_at;   /* When the engine was done, as a g_get_monotonic_time(). */
    ImgFileTree *tree; /* What it adds to the base. NULL if it does not lie on the base. */
} Draft;

typedef struct {
    const ImgTargetBuilder *builder;
    ImgTask *task;
    const ImgLocalImage *base;
    const char *tag;
    Draft *draft;
} Drafter;

/* A workspace's Dockerfile.base may end in a stage that starts from something else. */
static gboolean lies_on(const ImgList *layers, const ImgLocalImage *base)
{
    return img_stack_common(layers, base->layers) == base->layers->len;
}

/* Leaves the tree NULL if the parts do not simply lie over what is there. */
static gboolean add_parts(const Drafter *drafter, const GPtrArray *parts, GError **error)
{
    ImgExtractor *extractor = drafter->builder->hosts->extractor;
    g_autoptr(ImgFileTree) listing = img_extract_listing(extractor, drafter->builder->engine,
                                                         drafter->task, drafter->base, error);
    g_autoptr(ImgFileTree) steps = g_steal_pointer(&drafter->draft->tree);
    g_autoptr(ImgFileTree) whole = listing ? img_filetree_copy(steps, error) : NULL;
    if (!whole)
        return FALSE;
    img_foreach (const ImgPart *, part, parts) {
        g_autoptr(ImgFileTree) files =
            img_parts_files(drafter->builder, drafter->task, part, error);
        if (!files)
            return FALSE;
        if (!img_filetree_lay_over(whole, files, listing))
            return TRUE;
    }
    drafter->draft->tree = g_steal_pointer(&whole);
    return TRUE;
}

typedef struct {
    const Drafter *drafter;
    const GPtrArray *left_out;
    GError **error;
} Drafting;

/* The base is listed meanwhile. If that fails, it does so again when the list is needed. */
static void draft_or_list(gsize index, void *data)
{
    const Drafting *drafting = data;
    const Drafter *drafter = drafting->drafter;
    const ImgTargetBuilder *builder = drafter->builder;
    if (index > 0) {
        g_autoptr(GError) ignored = NULL;
        img_filetree_unref(img_extract_listing(builder->hosts->extractor, builder->engine,
                                               drafter->task, drafter->base, &ignored));
        return;
    }
    g_autoptr(ImgContext) context =
        img_prepare_draft(builder, drafter->task, drafting->left_out, drafting->error);
    if (context)
        drafter->draft->image = img_builder_run(builder, drafter->task, context, drafter->tag,
                                                IMG_BUILD_CACHED, drafting->error);
}

/* Additions that cannot be built apart cannot be told from the rest, so all is then the user's. */
static ImgChanges describe_draft(const Drafter *drafter, const GPtrArray *left_out)
{
    const ImgRecipe *recipe = drafter->builder->target->recipe;
    ImgChanges changes = {drafter->draft->image, drafter->base,
                          recipe->has_own_steps ? IMG_MAKER_BOTH : IMG_MAKER_INSTALLERS,
                          G_MAXINT64};
    img_foreach (const ImgPart *, part, recipe->parts) {
        if (left_out && g_ptr_array_find((GPtrArray *)left_out, part, NULL))
            continue;
        if (part->is_own)
            changes.maker = IMG_MAKER_BOTH;
        changes.parts_since =
            MIN(changes.parts_since, img_parts_made_at(drafter->builder, drafter->task, part));
    }
    if (recipe->additions == IMG_ADDITIONS_INLINE)
        changes.maker = IMG_MAKER_USER;
    return changes;
}

/* Builds a draft without the parts in @left_out, and lays those over its files. Leaves the tree
 * NULL if that cannot be done. */
static gboolean gather(const Drafter *drafter, const GPtrArray *left_out, GError **error)
{
    Draft *draft = drafter->draft;
    g_clear_pointer(&draft->image, img_local_image_free);
    img_parallel(2, 2, draft_or_list, &(Drafting){drafter, left_out, error});
    if (!draft->image || !lies_on(draft->image->layers, drafter->base))
        return draft->image != NULL;

    draft->built_at = g_get_monotonic_time();
    img_task_say(drafter->task, IMG_EVENT_STEP, "split into layers");
    ImgChanges changes = describe_draft(drafter, left_out);
    draft->tree = img_extract_changes(drafter->builder->hosts->extractor, drafter->builder->engine,
                                      drafter->task, &changes, error);
    if (!draft->tree || img_count(left_out) == 0)
        return draft->tree != NULL;
    return add_parts(drafter, left_out, error);
}

/* Builds the target's recipe as @tag, without the additions that are built apart. Parts that no
 * step follows are not in the image, only in the tree. Fills the zeroed @draft even on failure. */
static gboolean build_draft(const ImgTargetBuilder *builder, ImgTask *task,
                            const ImgLocalImage *base, const char *tag, Draft *draft,
                            GError **error)
{
    Drafter drafter = {builder, task, base, tag, draft};
    const GPtrArray *trailing = builder->target->recipe->trailing_parts;
    if (!gather(&drafter, trailing, error))
        return FALSE;
    return draft->tree || trailing->len == 0 || gather(&drafter, NULL, error);
}

static void draft_clear(Draft *draft)
{
    img_local_image_free(draft->image);
    img_filetree_unref(draft->tree);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

typedef struct {
    const ImgTargetBuilder *builder;
    ImgTask *task;
    const char *build;
    const ImgBase *base;
    ImgFileTree *listing;   /* Of the base. */
    Draft draft;            /* The last draft, and all files so far. */
    ImgAssembly *installed; /* The image under the additions; NULL if there is none. */
    ImgList *drafts;        /* The tags of what the engine has only for this build's sake. */
    ImgImage *made;
} Work;

static void work_clear(Work *work)
{
    img_assembly_free(work->installed);
    draft_clear(&work->draft);
    img_filetree_unref(work->listing);
    img_array_free(work->drafts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, work_clear)

/* Borrowed: the tag of a draft at @stage. */
static const char *name_draft(const Work *work, const char *stage)
{
    img_list_addf(work->drafts, IMG_LOCAL "%s%s:%s", stage, work->builder->target->spec->name,
                  work->build);
    return work->drafts->pdata[work->drafts->len - 1];
}

/* BuildKit's cache outlives an image. The classic builder's is that image. */
static void drop_drafts(const Work *work)
{
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, CLEANUP_LIMIT_S);
    ImgBuilder wanted = work->builder->hosts->workspace->settings->build.builder;
    if (img_build_choose_builder(work->builder->engine, task, wanted, NULL) != IMG_BUILDER_BUILDKIT)
        return;
    for (guint i = work->drafts->len; i-- > 0;)
        img_image_remove(work->builder->engine, task, work->drafts->pdata[i]);
}

static ImgLocalImage *load(const Work *work, const ImgAssembly *assembly, const char *name,
                           GError **error)
{
    ImgHosts *hosts = work->builder->hosts;
    img_timings_add(&work->made->timings, IMG_STAGE_SPLIT, work->draft.built_at);
    gint64 start = g_get_monotonic_time();
    img_task_say(work->task, IMG_EVENT_STEP, "load %zu layers", img_map_size(assembly->layers));
    ImgLoadRequest request = {work->builder->engine, assembly,          name,
                              work->base->image->id, work->base->stack, hosts->packing};
    ImgLocalImage *image = img_load_image(hosts->loads, work->task, &request, error);
    img_timings_add(&work->made->timings, IMG_STAGE_LOAD, start);
    return image;
}

/* The image of the components, named @tag. It is the same whenever they are, so that the engine's
 * cache serves what is built on it. */
static ImgLocalImage *load_components(Work *work, const char *tag, GError **error)
{
    ImgAssemblyRequest request = {work->draft.tree, work->base->image->layers, work->base->stack,
                                  work->draft.image->settings, .created = "2000-01-01T00:00:00Z"};
    work->installed = img_assembly_new(work->task, &request, error);
    return work->installed ? load(work, work->installed, tag, error) : NULL;
}

/* Builds the entry's `files` and `run` on the components, and adds what they make to the tree. */
static gboolean add_additions(Work *work, GError **error)
{
    ImgTargetBuilder builder = *work->builder;
    const ImgRecipe *recipe = builder.target->recipe;
    if (recipe->additions != IMG_ADDITIONS_APART)
        return TRUE;
    const char *under_tag = name_draft(work, IMG_DRAFT_UNDER);
    g_autoptr(ImgLocalImage) under = load_components(work, under_tag, error);
    if (!under)
        return FALSE;

    builder.newest = MAX(img_dates_newest(work->listing), img_dates_newest(work->draft.tree));
    g_autoptr(ImgContext) context =
        img_context_for_additions(builder.hosts->workspace, recipe, under_tag);
    ImgLocalImage *over = img_builder_run(
        &builder, work->task, context, name_draft(work, IMG_DRAFT_OVER), IMG_BUILD_CACHED, error);
    if (!over)
        return FALSE;
    g_auto(Draft) components = work->draft;
    work->draft = (Draft){over, .built_at = g_get_monotonic_time()};

    ImgExtractor *extractor = builder.hosts->extractor;
    ImgChanges changes = {over, under, IMG_MAKER_USER, G_MAXINT64};
    g_autoptr(ImgFileTree) middle =
        img_extract_listing(extractor, builder.engine, work->task, under, error);
    g_autoptr(ImgFileTree) added =
        middle ? img_extract_changes(extractor, builder.engine, work->task, &changes, error) : NULL;
    if (!added)
        return FALSE;
    work->draft.tree =
        img_merge_trees(&(ImgMerge){work->listing, components.tree, middle, added}, error);
    return work->draft.tree != NULL;
}

static gboolean open_earlier(const ImgDescriptor *descriptor, ImgStreamFunc take, void *taker,
                             void *data)
{
    const Work *work = data;
    const ImgPublished *published = work->builder->target->published;
    g_autoptr(GError) ignored = NULL;
    g_autoptr(ImgBlob) blob = img_blob_download(
        published->registry, work->task, published->destination->repository, descriptor, &ignored);
    return blob && take(img_blob_stream(blob), taker, &ignored);
}

static gboolean has_recent_files(const ImgFileTree *tree)
{
    g_autoptr(GPtrArray) nodes = img_filetree_nodes(tree);
    img_foreach (const ImgNode *, node, nodes) {
        if (node->is_recent)
            return TRUE;
    }
    return FALSE;
}

static gboolean has_key(const ImgStack *stack, const char *key)
{
    g_autoptr(json_t) config = img_json_parse(stack->config, "", IMG_ERROR_FAILED, NULL);
    return img_text_is(img_json_text(config, "config", "Labels", IMG_LABEL_KEY), key);
}

static gboolean assemble(Work *work, const ImgLeaks *secrets, GError **error)
{
    const ImgTarget *target = work->builder->target;
    g_autoptr(ImgStack) latest = NULL;
    if (target->published && has_recent_files(work->draft.tree))
        latest = img_published_stack(target->published, work->task,
                                     img_ledger_digest(target->published->ledger, IMG_LATEST),
                                     target->spec->platform);
    ImgEarlier earlier = {latest, latest && has_key(latest, target->run.key),
                          img_dates_newest(work->listing), open_earlier, work};
    g_autoptr(ImgMap) labels =
        img_labels_of_target(work->builder->hosts->workspace, target, work->build);
    g_autofree char *created = img_clock_iso(target->run.started);
    ImgAssemblyRequest request = {work->draft.tree,
                                  work->base->image->layers,
                                  work->base->stack,
                                  work->draft.image->settings,
                                  labels,
                                  created,
                                  latest ? &earlier : NULL,
                                  work->installed};
    ImgImage *made = work->made;
    made->assembly = img_assembly_new(work->task, &request, error);
    if (!made->assembly || !img_leaks_check(secrets, work->task, made->assembly, error))
        return FALSE;
    g_autofree char *name = img_target_local_tag(target);
    made->local = load(work, made->assembly, name, error);
    return made->local != NULL;
}

static gboolean draft_and_assemble(Work *work, const ImgLeaks *secrets, GError **error)
{
    const ImgTargetBuilder *builder = work->builder;
    const ImgLocalImage *base = work->base->image;
    if (!build_draft(builder, work->task, base, name_draft(work, IMG_DRAFT), &work->draft, error))
        return FALSE;
    if (!work->draft.tree)
        return TRUE;
    work->listing =
        img_extract_listing(builder->hosts->extractor, builder->engine, work->task, base, error);
    if (!work->listing || !add_additions(work, error))
        return FALSE;
    return assemble(work, secrets, error);
}

gboolean img_assemble(const ImgTargetBuilder *builder, ImgTask *task, const ImgBase *base,
                      const ImgLeaks *secrets, ImgImage *made, GError **error)
{
    g_autofree char *build = img_target_build(builder->target);
    g_auto(Work) work = {builder, task, build, base, .drafts = img_list_new(), .made = made};
    gboolean done = draft_and_assemble(&work, secrets, error);
    if (work.draft.image)
        drop_drafts(&work);
    return done;
}
