#include "make/assemble.h"

#include "core/clock.h"
#include "core/text.h"
#include "layer/merge.h"
#include "make/draft.h"
#include "plan/labels.h"
#include "sync/blob.h"

enum { CLEANUP_LIMIT_S = 60 };

typedef struct {
    const ImgTargetBuilder *builder;
    ImgTask *task;
    const char *build;
    const ImgBase *base;
    ImgFileTree *listing;   /* Of the base. */
    ImgDraft draft;         /* The last draft, and all files so far. */
    ImgAssembly *installed; /* The image under the additions; NULL if there is none. */
    ImgList *drafts;        /* The tags of what the engine has only for this build's sake. */
    ImgImage *made;
} Work;

static void work_clear(Work *work)
{
    img_assembly_free(work->installed);
    img_draft_clear(&work->draft);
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
        img_image_remove(work->builder->engine, task, work->drafts->pdata[i], NULL);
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
    g_auto(ImgDraft) components = work->draft;
    work->draft = (ImgDraft){over, .built_at = g_get_monotonic_time()};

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
    if (!img_draft_build(builder, work->task, base, name_draft(work, IMG_DRAFT), &work->draft,
                         error))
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
