#include "pipeline/assemble.h"

#include "core/clock.h"
#include "pipeline/labels.h"
#include "pipeline/parts.h"
#include "pipeline/produce.h"
#include "recipe/context.h"
#include "recipe/trailing.h"

enum { CLEANUP_LIMIT_S = 60 };

typedef struct {
    ImgPlanBuilder builder;
    ImgTask *task;
    const ImgMap *shared;
    const char *build;
    char *draft_tag;
    const ImgLocalImage *base;
    const ImgStack *base_stack; /* NULL if it is not needed, or not to be had. */
    ImgLocalImage *draft;
    gint64 drafted_at;
    ImgFileTree *tree;
} Work;

static void work_clear(Work *work)
{
    g_free(work->draft_tag);
    img_local_image_free(work->draft);
    img_filetree_unref(work->tree);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Work, work_clear)

/* A workspace's Dockerfile.base may end in a stage that starts from something else. */
static gboolean lies_on(const ImgList *layers, const ImgLocalImage *base)
{
    return img_stack_common(layers, base->layers) == base->layers->len;
}

/* Leaves work->tree NULL if the parts do not simply lie over what is there. */
static gboolean add_parts(Work *work, const GPtrArray *parts, GError **error)
{
    ImgExtractor *extractor = work->builder.session->extractor;
    g_autoptr(ImgFileTree) listing =
        img_extract_listing(extractor, work->builder.engine, work->task, work->base, error);
    g_autoptr(ImgFileTree) steps = g_steal_pointer(&work->tree);
    g_autoptr(ImgFileTree) whole = listing ? img_filetree_copy(steps, error) : NULL;
    if (!whole)
        return FALSE;
    img_foreach (const ImgPart *, part, parts) {
        g_autoptr(ImgFileTree) files = img_parts_files(&work->builder, work->task, part, error);
        if (!files)
            return FALSE;
        if (!img_filetree_lay_over(whole, files, listing))
            return TRUE;
    }
    work->tree = g_steal_pointer(&whole);
    return TRUE;
}

typedef struct {
    Work *work;
    const GPtrArray *left_out;
    GError **error;
} Drafting;

/* The base is listed meanwhile. If that fails, it does so again when the list is needed. */
static void draft_or_list(gsize index, void *data)
{
    const Drafting *drafting = data;
    Work *work = drafting->work;
    g_autoptr(GError) ignored = NULL;
    ImgSession *session = work->builder.session;
    if (index == 0)
        work->draft = img_produce_draft(session, work->task, work->builder.plan, work->shared,
                                        drafting->left_out, work->draft_tag, drafting->error);
    else
        img_filetree_unref(img_extract_listing(session->extractor, work->builder.engine, work->task,
                                               work->base, &ignored));
}

/* Builds a draft without the parts in @left_out, and lays those over its files. Leaves work->tree
 * NULL if that cannot be done. */
static gboolean gather(Work *work, const GPtrArray *left_out, GError **error)
{
    ImgSession *session = work->builder.session;
    img_local_image_free(work->draft);
    img_parallel(2, 2, draft_or_list, &(Drafting){work, left_out, error});
    if (!work->draft || !lies_on(work->draft->layers, work->base))
        return work->draft != NULL;

    work->drafted_at = g_get_monotonic_time();
    img_task_say(work->task, IMG_EVENT_STEP, "split into layers");
    work->tree = img_extract_changes(session->extractor, work->builder.engine, work->task,
                                     work->draft, work->base, error);
    if (!work->tree || img_count(left_out) == 0)
        return work->tree != NULL;
    return add_parts(work, left_out, error);
}

static gboolean assemble(const Work *work, ImgMade *made, GError **error)
{
    const ImgSession *session = work->builder.session;
    const ImgPlan *plan = work->builder.plan;
    g_autoptr(ImgMap) labels = img_labels_make(session->workspace, plan, work->build);
    g_autofree char *created = img_clock_iso(plan->run.started);
    ImgAssemblyRequest request = {
        work->tree, work->base->layers, work->base_stack, work->draft->settings, labels, created};
    made->assembly = img_assembly_new(work->task, &request, error);
    if (!made->assembly)
        return FALSE;
    gint64 split_at = g_get_monotonic_time();
    made->split_us = split_at - work->drafted_at;

    img_task_say(work->task, IMG_EVENT_STEP, "load %zu layers",
                 img_map_size(made->assembly->layers));
    g_autofree char *name = g_strconcat(IMG_LOCAL, plan->spec->name, ":", work->build, NULL);
    ImgLoadRequest load = {work->builder.engine, made->assembly, name, work->base_stack,
                           session->packing};
    made->local = img_load_image(session->loads, work->task, &load, error);
    made->load_us = g_get_monotonic_time() - split_at;
    return made->local != NULL;
}

/* BuildKit's cache outlives an image. The classic builder's is that image. */
static void drop_draft(const Work *work)
{
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, CLEANUP_LIMIT_S);
    ImgBuilder wanted = work->builder.session->workspace->settings->build.builder;
    if (img_build_choose_builder(work->builder.engine, task, wanted, NULL) == IMG_BUILDER_BUILDKIT)
        img_image_remove(work->builder.engine, task, work->draft_tag, NULL);
}

/* Leaves @made empty if the image has to stay as the engine builds it. */
static gboolean try_assembling(Work *work, ImgMade *made, GError **error)
{
    ImgPlanBuilder *builder = &work->builder;
    const ImgRecipe *recipe = builder->plan->target.recipe;
    if (!img_builder_start(builder, work->task, error))
        return FALSE;
    work->base = img_builder_pull(builder, work->task, recipe->origin, error);
    const ImgEngineInfo *info =
        work->base ? img_engine_info(builder->engine, work->task, error) : NULL;
    if (!info)
        return FALSE;
    g_autoptr(GError) cause = NULL;
    if (builder->plan->published || info->uses_containerd)
        work->base_stack = img_session_base(builder->session, work->task, recipe->origin, &cause);
    if (info->uses_containerd && !work->base_stack) {
        img_task_say(work->task, IMG_EVENT_NOTE,
                     "its layers are not split, since this engine needs the base's manifest: %s",
                     cause->message);
        return TRUE;
    }

    g_autoptr(GPtrArray) trailing = img_trailing_parts(recipe);
    if (!gather(work, trailing, error))
        return FALSE;
    if (!work->tree && trailing->len > 0 && !gather(work, NULL, error))
        return FALSE;
    return !work->tree || assemble(work, made, error);
}

gboolean img_assemble_image(ImgSession *session, ImgTask *task, const ImgPlan *plan,
                            const ImgMap *shared, const char *build, ImgMade *made, GError **error)
{
    if (!plan->target.recipe->own_dockerfile) {
        g_auto(Work) work = {{session, plan, NULL}, task, shared, .build = build};
        work.draft_tag = g_strconcat(IMG_LOCAL IMG_DRAFT, plan->spec->name, ":", build, NULL);
        gboolean done = try_assembling(&work, made, error);
        if (work.draft)
            drop_draft(&work);
        if (!done || made->local)
            return done;
    }
    made->local = img_produce_image(session, task, plan, shared, build, error);
    return made->local != NULL;
}

void img_made_clear(ImgMade *made)
{
    img_local_image_free(made->local);
    img_assembly_free(made->assembly);
}
