#include "pipeline/parts.h"

#include "core/clock.h"
#include "core/text.h"
#include "oci/ref.h"
#include "pipeline/action.h"
#include "pipeline/push.h"
#include "pipeline/secrets.h"
#include "recipe/context.h"

#define BUILT_LABEL "imgctl.built"

typedef struct {
    const ImgTargetBuilder *builder;
    const ImgPart *part;
} Work;

static const char *stamp_of(const ImgLocalImage *image)
{
    return image ? img_map_get(image->config.labels, BUILT_LABEL) : NULL;
}

static gboolean is_fresh(const ImgTargetBuilder *builder, const char *stamp)
{
    if (!stamp || builder->target->renews_parts)
        return FALSE;
    return !img_action_finds_too_old(builder->hosts->workspace->settings, &builder->target->run,
                                     img_stamp_time(stamp));
}

/* The newest, but one from a clock that was ahead only if there is no other. */
static const ImgBuild *find_stored(const ImgLedger *ledger, const ImgPart *part)
{
    gint64 now = img_clock_now();
    img_foreach (const ImgBuild *, build, ledger->builds) {
        if (img_text_is(build->key, part->key) && !img_stamp_is_past(build->stamp, now))
            return build;
    }
    return img_ledger_newest(ledger, part->key);
}

/* NULL if it cannot be had that way. */
static ImgLocalImage *pull_part(const Work *work, ImgTask *task, const char *name)
{
    const ImgTargetBuilder *builder = work->builder;
    if (!builder->target->published)
        return NULL;
    g_autoptr(ImgPublished) published =
        img_published_find(builder->hosts, task, IMG_PARTS_NAME, NULL);
    const ImgBuild *stored = published ? find_stored(published->ledger, work->part) : NULL;
    if (!stored || !is_fresh(builder, stored->stamp))
        return NULL;

    g_autofree char *source = img_published_reference(published, stored->tag);
    g_autoptr(ImgLocalImage) image = img_image_obtain(
        builder->engine, published->registry, task, source, builder->target->spec->platform, NULL);
    if (!image || !img_image_tag(builder->engine, task, source, IMG_LOCAL "part",
                                 strrchr(name, ':') + 1, NULL))
        return NULL;
    img_image_remove(builder->engine, task, source, NULL);
    return g_steal_pointer(&image);
}

/* The part's own image is its cache. The engine's would hand back a stale one as new. */
static ImgLocalImage *make_part(const Work *work, ImgTask *task, const char *name, GError **error)
{
    ImgHosts *hosts = work->builder->hosts;
    const ImgRecipe *recipe = work->builder->target->recipe;
    img_task_say(task, IMG_EVENT_STEP, "make the part %s", work->part->id);
    g_autoptr(ImgMap) labels = img_map_new();
    img_map_set(labels, "imgctl.part", work->part->key);
    img_map_set(labels, BUILT_LABEL, hosts->options.stamp);
    g_autoptr(ImgContext) context =
        img_context_for_part(hosts->workspace, recipe, work->part, labels);
    if (!img_builder_pull(work->builder, task, img_map_find(recipe->pins, "micromamba"), error))
        return NULL;
    return img_builder_run(work->builder, task, context, name, IMG_BUILD_PART, error);
}

static gpointer obtain_part(ImgTask *task, void *data, GError **error)
{
    const Work *work = data;
    g_autofree char *name = img_context_part_name(work->part);
    g_autoptr(ImgLocalImage) present = img_image_inspect(work->builder->engine, task, name, NULL);
    if (is_fresh(work->builder, stamp_of(present)))
        return g_steal_pointer(&present);
    ImgLocalImage *pulled = pull_part(work, task, name);
    if (pulled)
        return pulled;
    return make_part(work, task, name, error);
}

const ImgLocalImage *img_parts_get(const ImgTargetBuilder *builder, ImgTask *task,
                                   const ImgPart *part, GError **error)
{
    g_autofree char *key = g_strconcat("part ", part->key, NULL);
    return img_once(builder->hosts->once, key, task, obtain_part, &(Work){builder, part},
                    (GDestroyNotify)img_local_image_free, error);
}

gint64 img_parts_made_at(const ImgTargetBuilder *builder, ImgTask *task, const ImgPart *part)
{
    const char *stamp = stamp_of(img_parts_get(builder, task, part, NULL));
    return stamp ? img_stamp_time(stamp) * 1000 : G_MAXINT64;
}

ImgFileTree *img_parts_files(const ImgTargetBuilder *builder, ImgTask *task, const ImgPart *part,
                             GError **error)
{
    const ImgLocalImage *image = img_parts_get(builder, task, part, error);
    if (!image)
        return NULL;
    ImgChanges changes = {image, NULL, part->is_own ? IMG_MAKER_BOTH : IMG_MAKER_INSTALLERS,
                          img_parts_made_at(builder, task, part)};
    return img_extract_changes(builder->hosts->extractor, builder->engine, task, &changes, error);
}

/* Split as it is in an image, so that the registry stores it once. */
static ImgAssembly *assemble_part(const Work *work, ImgTask *task, const ImgLocalImage *image,
                                  GError **error)
{
    g_autoptr(ImgFileTree) files = img_parts_files(work->builder, task, work->part, error);
    if (!files)
        return NULL;
    g_autofree char *created = img_clock_iso(work->builder->target->run.started);
    ImgAssemblyRequest request = {files, .settings = image->settings, .created = created};
    return img_assembly_new(task, &request, error);
}

static gboolean is_as_new(const ImgBuild *stored, const char *stamp)
{
    if (!stored)
        return FALSE;
    int order = strcmp(stored->stamp, stamp);
    return order == 0 || (order > 0 && !img_stamp_is_past(stored->stamp, img_clock_now()));
}

static gpointer push_part(ImgTask *task, void *data, GError **error)
{
    const Work *work = data;
    ImgHosts *hosts = work->builder->hosts;
    const ImgLocalImage *image = img_parts_get(work->builder, task, work->part, error);
    if (!image)
        return NULL;
    g_autoptr(ImgPublished) published = img_published_find(hosts, task, IMG_PARTS_NAME, error);
    if (!published)
        return NULL;
    const char *stamp = img_text_or(stamp_of(image), hosts->options.stamp);
    if (is_as_new(find_stored(published->ledger, work->part), stamp))
        return IMG_ONCE_YES;

    g_autoptr(ImgAssembly) assembly = assemble_part(work, task, image, error);
    g_autoptr(ImgLeaks) secrets =
        img_step_leaks(hosts->workspace, work->builder->target->spec->entry);
    if (!assembly || !img_leaks_check(secrets, task, assembly, error))
        return NULL;
    /* It is for the engine that builds, which may be too old for what the runners read. */
    ImgCompression compression = img_engine_reads_zstd(work->builder->engine, task)
                                     ? hosts->workspace->settings->compression
                                     : IMG_GZIP;
    g_autofree char *build = g_strconcat(work->part->key, "-", stamp, NULL);
    ImgPush push = {image, assembly, build, work->builder->target->spec->platform,
                    .compression = compression};
    g_autoptr(ImgArtifact) pushed = img_push(hosts, task, published, &push, error);
    return pushed ? IMG_ONCE_YES : NULL;
}

void img_parts_publish(ImgHosts *hosts, ImgTask *task, const ImgTarget *target)
{
    ImgTargetBuilder builder = {
        hosts, target,
        .engine = img_hosts_engine(hosts, task, IMG_BUILD_ENGINE, target->spec->platform, NULL)};
    img_foreach (const ImgPart *, part, target->recipe->parts) {
        g_autofree char *key = g_strconcat("pushed part ", part->key, NULL);
        g_autoptr(GError) cause = NULL;
        if (!img_once(hosts->once, key, task, push_part, &(Work){&builder, part}, NULL, &cause))
            img_task_say(task, IMG_EVENT_NOTE, "the part %s is not cached in the registry: %s",
                         part->id, cause->message);
    }
}
