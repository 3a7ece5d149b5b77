#include "pipeline/assemble.h"

#include "core/clock.h"
#include "core/text.h"
#include "layer/merge.h"
#include "pipeline/gather.h"
#include "pipeline/labels.h"
#include "pipeline/produce.h"
#include "pipeline/screen.h"
#include "recipe/context.h"
#include "sync/blob.h"

enum { CLEANUP_LIMIT_S = 60 };

typedef struct {
    ImgPlanBuilder builder;
    ImgTask *task;
    const char *build;
    const ImgLeaks *secrets;
    const ImgLocalImage *base;
    const ImgStack *base_stack; /* NULL if it is not needed, or not to be had. */
    ImgFileTree *listing;       /* Of the base. */
    ImgGathered gathered;       /* The last draft, and all files so far. */
    ImgAssembly *installed;     /* The image under the additions; NULL if there is none. */
    ImgList *drafts;            /* The tags of what the engine has only for this build's sake. */
    ImgImage *made;
} Work;

static void work_clear(Work *work)
{
    img_assembly_free(work->installed);
    img_gathered_clear(&work->gathered);
    img_filetree_unref(work->listing);
    img_array_free(work->drafts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, work_clear)

/* Borrowed: the tag of a draft at @stage. */
static const char *name_draft(const Work *work, const char *stage)
{
    img_list_addf(work->drafts, IMG_LOCAL "%s%s:%s", stage, work->builder.target->spec->name,
                  work->build);
    return work->drafts->pdata[work->drafts->len - 1];
}

/* BuildKit's cache outlives an image. The classic builder's is that image. */
static void drop_drafts(const Work *work)
{
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, CLEANUP_LIMIT_S);
    ImgBuilder wanted = work->builder.hosts->workspace->settings->build.builder;
    if (img_build_choose_builder(work->builder.engine, task, wanted, NULL) != IMG_BUILDER_BUILDKIT)
        return;
    for (guint i = work->drafts->len; i-- > 0;)
        img_image_remove(work->builder.engine, task, work->drafts->pdata[i], NULL);
}

static ImgLocalImage *load(const Work *work, const ImgAssembly *assembly, const char *name,
                           GError **error)
{
    ImgHosts *hosts = work->builder.hosts;
    img_timings_add(&work->made->timings, IMG_STAGE_SPLIT, work->gathered.drafted_at);
    gint64 start = g_get_monotonic_time();
    img_task_say(work->task, IMG_EVENT_STEP, "load %zu layers", img_map_size(assembly->layers));
    ImgLoadRequest request = {work->builder.engine, assembly,         name,
                              work->base->id,       work->base_stack, hosts->packing};
    ImgLocalImage *image = img_load_image(hosts->loads, work->task, &request, error);
    img_timings_add(&work->made->timings, IMG_STAGE_LOAD, start);
    return image;
}

/* The image of the components, named @tag. It is the same whenever they are, so that the engine's
 * cache serves what is built on it. */
static ImgLocalImage *load_components(Work *work, const char *tag, GError **error)
{
    ImgAssemblyRequest request = {work->gathered.tree, work->base->layers, work->base_stack,
                                  work->gathered.draft->settings,
                                  .created = "2000-01-01T00:00:00Z"};
    work->installed = img_assembly_new(work->task, &request, error);
    return work->installed ? load(work, work->installed, tag, error) : NULL;
}

/* Builds the entry's `files` and `run` on the components, and adds what they make to the tree. */
static gboolean add_additions(Work *work, GError **error)
{
    ImgPlanBuilder builder = work->builder;
    const ImgRecipe *recipe = builder.target->recipe;
    if (recipe->additions != IMG_ADDITIONS_APART)
        return TRUE;
    const char *under_tag = name_draft(work, IMG_DRAFT_UNDER);
    g_autoptr(ImgLocalImage) under = load_components(work, under_tag, error);
    if (!under)
        return FALSE;

    builder.newest = MAX(img_dates_newest(work->listing), img_dates_newest(work->gathered.tree));
    g_autoptr(ImgContext) context =
        img_context_for_additions(builder.hosts->workspace, recipe, under_tag);
    ImgLocalImage *draft = img_builder_run(
        &builder, work->task, context, name_draft(work, IMG_DRAFT_OVER), IMG_BUILD_CACHED, error);
    if (!draft)
        return FALSE;
    g_auto(ImgGathered) components = work->gathered;
    work->gathered = (ImgGathered){draft, .drafted_at = g_get_monotonic_time()};

    ImgExtractor *extractor = builder.hosts->extractor;
    ImgChanges changes = {draft, under, IMG_MAKER_USER, G_MAXINT64};
    g_autoptr(ImgFileTree) middle =
        img_extract_listing(extractor, builder.engine, work->task, under, error);
    g_autoptr(ImgFileTree) added =
        middle ? img_extract_changes(extractor, builder.engine, work->task, &changes, error) : NULL;
    if (!added)
        return FALSE;
    work->gathered.tree =
        img_merge_trees(&(ImgMerge){work->listing, components.tree, middle, added}, error);
    return work->gathered.tree != NULL;
}

static gboolean open_earlier(const ImgDescriptor *descriptor, ImgStreamFunc take, void *taker,
                             void *data)
{
    const Work *work = data;
    const ImgPublished *published = work->builder.target->published;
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

static gboolean assemble(Work *work, GError **error)
{
    const ImgTarget *target = work->builder.target;
    g_autoptr(ImgStack) latest = NULL;
    if (target->published && has_recent_files(work->gathered.tree))
        latest = img_published_stack(target->published, work->task,
                                     img_ledger_digest(target->published->ledger, IMG_LATEST),
                                     target->spec->platform);
    ImgEarlier earlier = {latest, latest && has_key(latest, target->run.key),
                          img_dates_newest(work->listing), open_earlier, work};
    g_autoptr(ImgMap) labels =
        img_labels_of_target(work->builder.hosts->workspace, target, work->build);
    g_autofree char *created = img_clock_iso(target->run.started);
    ImgAssemblyRequest request = {work->gathered.tree,
                                  work->base->layers,
                                  work->base_stack,
                                  work->gathered.draft->settings,
                                  labels,
                                  created,
                                  latest ? &earlier : NULL,
                                  work->installed};
    ImgImage *made = work->made;
    made->assembly = img_assembly_new(work->task, &request, error);
    if (!made->assembly || !img_leaks_check(work->secrets, work->task, made->assembly, error))
        return FALSE;
    g_autofree char *name = g_strconcat(IMG_LOCAL, target->spec->name, ":", work->build, NULL);
    made->local = load(work, made->assembly, name, error);
    return made->local != NULL;
}

static gboolean find_base(Work *work, GError **error)
{
    ImgPlanBuilder *builder = &work->builder;
    const ImgPin *origin = builder->target->recipe->origin;
    if (!img_builder_start(builder, work->task, error))
        return FALSE;
    work->base = origin ? img_builder_pull(builder, work->task, origin, error) : NULL;
    const ImgEngineInfo *info =
        work->base || !origin ? img_engine_info(builder->engine, work->task, error) : NULL;
    if (!info)
        return FALSE;
    if (origin && (builder->target->published || info->uses_containerd))
        work->base_stack = img_hosts_base(builder->hosts, work->task, origin, NULL);
    return TRUE;
}

/* Leaves the result empty if the image has to stay as the engine builds it. */
static gboolean try_assembling(Work *work, const ImgMap *shared, GError **error)
{
    const ImgPlanBuilder *builder = &work->builder;
    if (!find_base(work, error) ||
        !img_gather_components(builder, work->task, shared, work->base, name_draft(work, IMG_DRAFT),
                               &work->gathered, error))
        return FALSE;
    if (!work->base || !work->gathered.tree)
        return TRUE;
    work->listing = img_extract_listing(builder->hosts->extractor, builder->engine, work->task,
                                        work->base, error);
    return work->listing && add_additions(work, error) && assemble(work, error);
}

/* The layers that were read for this are kept for the push. */
static gboolean screen_as_built(Work *work, GError **error)
{
    if (img_leaks_is_empty(work->secrets))
        return TRUE;
    if (!find_base(work, error))
        return FALSE;
    ImgImage *made = work->made;
    made->assembly =
        img_extract_layers(work->builder.engine, work->task, made->local, work->base_stack, error);
    if (!made->assembly)
        return FALSE;
    img_list_each (work->base ? work->base->layers : NULL, diff_id)
        img_map_remove(made->assembly->layers, diff_id);
    if (img_leaks_check(work->secrets, work->task, made->assembly, error))
        return TRUE;
    g_autofree char *name =
        g_strconcat(IMG_LOCAL, work->builder.target->spec->name, ":", work->build, NULL);
    img_image_remove(work->builder.engine, work->task, name, NULL);
    return FALSE;
}

static gboolean make(ImgHosts *hosts, ImgTask *task, const ImgTarget *target, const ImgMap *shared,
                     const char *build, ImgImage *made, GError **error)
{
    g_autoptr(ImgLeaks) secrets = img_screen_secrets(hosts, target);
    g_auto(Work) work = {{hosts, .target = target}, task,        build, secrets,
                         .drafts = img_list_new(),  .made = made};
    if (!target->recipe->own_dockerfile) {
        gboolean done = try_assembling(&work, shared, error);
        if (work.gathered.draft)
            drop_drafts(&work);
        if (!done || made->local)
            return done;
    }
    made->local = img_produce_image(hosts, task, target, shared, build, error);
    return made->local && screen_as_built(&work, error);
}

ImgImage *img_make(ImgHosts *hosts, ImgTask *task, const ImgTarget *target, ImgMakeOptions options)
{
    gint64 start = g_get_monotonic_time();
    ImgImage *image = g_new(ImgImage, 1);
    *image = (ImgImage){.target = target};
    g_autofree char *build = img_target_build(target);
    if (!make(hosts, task, target, options.shared, build, image, &image->error))
        g_clear_pointer(&image->local, img_local_image_free);
    const gint64 *spent = image->timings.microseconds;
    img_timings_add(&image->timings, IMG_STAGE_BUILD,
                    start + spent[IMG_STAGE_SPLIT] + spent[IMG_STAGE_LOAD]);
    return image;
}

void img_image_free(ImgImage *image)
{
    img_local_image_free(image->local);
    img_assembly_free(image->assembly);
    g_clear_error(&image->error);
    g_free(image);
}
