#include "make/assemble.h"

#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "layer/merge.h"
#include "make/wheels.h"
#include "plan/labels.h"
#include "recipe/seams.h"
#include "sync/blob.h"

enum { CLEANUP_LIMIT_S = 60 };

typedef struct {
    const ImgTargetBuilder *builder;
    ImgTask *task;
    char *build;
    const ImgBase *base;
    ImgFoundation foundation;
    ImgFileTree *tree;  /* All files so far, */
    char *settings;     /* and the settings. */
    gint64 built_at;    /* When the engine last was done, as a g_get_monotonic_time(). */
    ImgAssembly *under; /* What steps were last built on, or NULL. */
    ImgList *drafts;    /* The tags of what the engine has only for this build's sake. */
    ImgAhead *ahead;
    ImgImage *made;
} Work;

/* BuildKit's cache outlives an image. The classic builder's is that image. */
static void drop_drafts(const Work *work)
{
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, CLEANUP_LIMIT_S);
    ImgBuilder wanted = work->builder->hosts->workspace->settings->build.builder;
    if (work->drafts->len == 0 ||
        img_build_choose_builder(work->builder->engine, task, wanted, NULL) != IMG_BUILDER_BUILDKIT)
        return;
    for (guint i = work->drafts->len; i-- > 0;)
        img_image_remove(work->builder->engine, task, work->drafts->pdata[i]);
}

static void work_clear(Work *work)
{
    drop_drafts(work);
    img_ahead_free(work->ahead);
    img_assembly_free(work->under);
    img_filetree_unref(work->tree);
    img_foundation_clear(&work->foundation);
    g_free(work->build);
    g_free(work->settings);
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

static gboolean make_foundation(Work *work, GError **error)
{
    const char *tag = name_draft(work, IMG_DRAFT);
    gboolean is_made =
        img_foundation_make(work->builder, work->task, work->base, tag, &work->foundation, error);
    if (!work->foundation.is_drafted)
        g_ptr_array_set_size(work->drafts, 0);
    return is_made;
}

static ImgLocalImage *load(const Work *work, const ImgAssembly *assembly, const char *name,
                           GError **error)
{
    img_timings_add(&work->made->timings, IMG_STAGE_SPLIT, work->built_at);
    gint64 start = g_get_monotonic_time();
    ImgLocalImage *image =
        img_foundation_load_over(work->builder, work->task, work->base, assembly, name, error);
    img_timings_add(&work->made->timings, IMG_STAGE_LOAD, start);
    return image;
}

/* Builds @context, which starts from the image @from, on all that there is so far, and adds what it
 * makes to the tree. Returns the image that it has built. */
static ImgLocalImage *build_on(Work *work, const char *from, const ImgContext *context,
                               const char *stage, ImgMaker maker, GError **error)
{
    ImgTargetBuilder builder = *work->builder;
    g_autoptr(ImgAssembly) before = work->under;
    work->under =
        img_foundation_assemble(work->task, work->base, work->tree, work->settings, before, error);
    g_autoptr(ImgLocalImage) under = work->under ? load(work, work->under, from, error) : NULL;
    if (!under)
        return NULL;
    const ImgFileTree *listing = work->foundation.listing;
    builder.newest = MAX(img_dates_newest(listing), img_dates_newest(work->tree));
    g_autoptr(ImgLocalImage) over = img_builder_run(
        &builder, work->task, context, name_draft(work, stage), IMG_BUILD_CACHED, error);
    if (!over)
        return NULL;

    work->built_at = g_get_monotonic_time();
    ImgExtractor *extractor = builder.hosts->extractor;
    ImgChanges changes = {over, under, maker, G_MAXINT64};
    g_autoptr(ImgFileTree) middle =
        img_extract_listing(extractor, builder.engine, work->task, under, error);
    g_autoptr(ImgFileTree) added =
        middle ? img_extract_changes(extractor, builder.engine, work->task, &changes, error) : NULL;
    if (!added)
        return NULL;
    g_autoptr(ImgFileTree) so_far = work->tree;
    work->tree = img_merge_trees(&(ImgMerge){listing, so_far, middle, added}, error);
    return work->tree ? g_steal_pointer(&over) : NULL;
}

/* Builds what @laid leaves to the pip step, and @with_finish the finishing steps, if there are any.
 */
static gboolean finish_on(Work *work, const ImgLaid *laid, gboolean with_finish, GError **error)
{
    const ImgRecipe *recipe = work->builder->target->recipe;
    img_filetree_unref(work->tree);
    work->tree = img_filetree_ref(laid->tree);
    img_text_assign(&work->settings, work->foundation.settings);
    work->built_at = work->foundation.built_at;
    if (laid->rest || work->built_at == 0)
        work->built_at = g_get_monotonic_time();
    gboolean has_finish = img_seams_has_finish(recipe) && with_finish;
    if (!laid->needs_step && !has_finish)
        return TRUE;

    const char *from = name_draft(work, IMG_DRAFT_LAID);
    const ImgWorkspace *workspace = work->builder->hosts->workspace;
    g_autoptr(ImgContext) context =
        has_finish ? img_context_for_finish(workspace, recipe, from, laid->needs_step)
                   : img_context_for_wheels(workspace, recipe, from);
    context->only = laid->rest;
    ImgMaker maker = recipe->has_own_steps ? IMG_MAKER_BOTH : IMG_MAKER_INSTALLERS;
    g_autoptr(ImgLocalImage) image = build_on(work, from, context, IMG_DRAFT_FINISH, maker, error);
    if (image && has_finish)
        img_text_assign(&work->settings, image->settings);
    return image != NULL;
}

static gboolean replace_first(Work *work, GError **error)
{
    g_auto(ImgLaid) first = {0};
    img_wheels_choose_first(
        &(ImgWheelSite){work->builder, work->task, work->base, .foundation = &work->foundation},
        &first);
    if (!first.needs_step)
        return TRUE;
    if (!finish_on(work, &first, FALSE, error))
        return FALSE;
    img_filetree_unref(work->foundation.tree);
    work->foundation.tree = img_filetree_ref(work->tree);
    work->foundation.built_at = work->built_at;
    return TRUE;
}

static gboolean add_wheels(Work *work, gboolean with_finish, GError **error)
{
    if (!replace_first(work, error))
        return FALSE;
    work->ahead = img_ahead_new(work->builder, work->task, work->base, &work->foundation);
    ImgWheelSite site = {work->builder, work->task, work->base, &work->foundation, work->ahead};
    g_auto(ImgLaid) laid = {0}, bare = {0};
    if (!img_wheels_lay(&site, &laid, error) || !finish_on(work, &laid, with_finish, error))
        return FALSE;
    if (!laid.needs_step || !img_laid_has_lost(&laid, work->tree))
        return TRUE;
    img_task_say(work->task, IMG_EVENT_STEP, "two packages share a file, so pip installs them all");
    drop_drafts(work);
    g_ptr_array_set_size(work->drafts, 0);
    img_wheels_leave(&site, &bare);
    return finish_on(work, &bare, with_finish, error);
}

static gboolean add_additions(Work *work, GError **error)
{
    const ImgRecipe *recipe = work->builder->target->recipe;
    if (recipe->additions != IMG_ADDITIONS_APART)
        return TRUE;
    const char *from = name_draft(work, IMG_DRAFT_UNDER);
    g_autoptr(ImgContext) context =
        img_context_for_additions(work->builder->hosts->workspace, recipe, from);
    g_autoptr(ImgLocalImage) image =
        build_on(work, from, context, IMG_DRAFT_OVER, IMG_MAKER_USER, error);
    if (image)
        img_text_assign(&work->settings, image->settings);
    return image != NULL;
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

static void count_reused(const Work *work)
{
    ImgImage *made = work->made;
    made->reuse = (ImgReuse){.layers = img_map_size(made->assembly->layers)};
    img_map_each (made->assembly->layers, pair) {
        const ImgLayer *layer = pair->item;
        gboolean was_known = img_stocks_knew(made->stocks, layer);
        made->reuse.known_layers += was_known;
        made->reuse.bytes += layer->size;
        made->reuse.known_bytes += was_known ? layer->size : 0;
    }
    g_autofree char *known = img_units_size(made->reuse.known_bytes),
                    *all = img_units_size(made->reuse.bytes);
    img_task_say(work->task, IMG_EVENT_REUSE, "reused %u of %u layers, %s of %s",
                 made->reuse.known_layers, made->reuse.layers, known, all);
}

static gboolean load_or_send(gsize index, void *data, GError **error)
{
    const Work *work = data;
    const ImgTargetBuilder *builder = work->builder;
    if (index > 0) {
        builder->options.meanwhile(builder->hosts, work->task, builder->target,
                                   work->made->assembly);
        return TRUE;
    }
    g_autofree char *name = img_target_local_tag(builder->target);
    work->made->local = load(work, work->made->assembly, name, error);
    return work->made->local != NULL;
}

static gboolean assemble(Work *work, GError **error)
{
    const ImgTarget *target = work->builder->target;
    g_autoptr(ImgStack) latest = NULL;
    if (target->published && has_recent_files(work->tree))
        latest = img_published_stack(target->published, work->task,
                                     img_ledger_digest(target->published->ledger, IMG_LATEST),
                                     target->spec->platform);
    ImgEarlier earlier = {latest, latest && has_key(latest, target->run.key),
                          img_dates_newest(work->foundation.listing), open_earlier, work};
    g_autoptr(ImgMap) labels =
        img_labels_of_target(work->builder->hosts->workspace, work->made->target, work->build);
    g_autofree char *created = img_clock_iso(target->run.started);
    ImgAssemblyRequest request = {
        work->tree, work->base->image->layers, work->base->stack,  work->settings, labels,
        created,    latest ? &earlier : NULL,  .used = work->under};
    ImgImage *made = work->made;
    made->assembly = img_assembly_new(work->task, &request, error);
    if (!made->assembly ||
        !img_leaks_check(img_stocks_secrets(made->stocks), work->task, made->assembly, error))
        return FALSE;
    count_reused(work);
    guint count = work->builder->options.meanwhile ? 2 : 1;
    return img_parallel_try(count, count, load_or_send, work, error);
}

static Work start(const ImgTargetBuilder *builder, ImgTask *task, const ImgBase *base)
{
    return (Work){builder, task, img_target_build(builder->target), base, .drafts = img_list_new()};
}

gboolean img_assemble(const ImgTargetBuilder *builder, ImgTask *task, const ImgBase *base,
                      ImgImage *made, GError **error)
{
    g_auto(Work) work = start(builder, task, base);
    work.made = made;
    if (!make_foundation(&work, error))
        return FALSE;
    if (!work.foundation.tree)
        return TRUE;
    if (!add_wheels(&work, TRUE, error) || !add_additions(&work, error))
        return FALSE;
    return assemble(&work, error);
}

char *img_assemble_foundation(const ImgTargetBuilder *builder, ImgTask *task, const ImgBase *base,
                              gboolean with_wheels, GError **error)
{
    g_auto(Work) work = start(builder, task, base);
    work.made = &(ImgImage){0};
    if (!make_foundation(&work, error))
        return NULL;
    if (!work.foundation.tree)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "the engine built on another base");
    if (!with_wheels)
        return img_foundation_load(builder, task, base, &work.foundation, error);
    if (!add_wheels(&work, FALSE, error))
        return NULL;
    return img_foundation_load(builder, task, base,
                               &(ImgFoundation){work.tree, .settings = work.settings}, error);
}
