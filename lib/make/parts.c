#include "make/parts.h"

#include "core/clock.h"
#include "core/text.h"
#include "plan/decide.h"
#include "recipe/context.h"

#define BUILT_LABEL "imgctl.built"

typedef struct {
    const ImgTargetBuilder *builder;
    const ImgPart *part;
} Work;

const char *img_parts_stamp(const ImgLocalImage *image)
{
    return image ? img_map_get(image->config.labels, BUILT_LABEL) : NULL;
}

static gboolean is_fresh(const ImgTargetBuilder *builder, const char *stamp)
{
    if (!stamp || builder->target->renews_parts)
        return FALSE;
    return !img_decide_is_too_old(builder->hosts->workspace->settings, &builder->target->run,
                                  img_stamp_time(stamp));
}

const ImgBuild *img_parts_find_stored(const ImgLedger *ledger, const ImgPart *part)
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
    const ImgBuild *stored =
        published ? img_parts_find_stored(published->ledger, work->part) : NULL;
    if (!stored || !is_fresh(builder, stored->stamp))
        return NULL;

    g_autofree char *source = img_published_reference(published, stored->tag);
    g_autoptr(ImgLocalImage) image = img_image_obtain(
        builder->engine, published->registry, task, source, builder->target->spec->platform, NULL);
    if (!image || !img_image_tag(builder->engine, task, source, IMG_LOCAL "part",
                                 strrchr(name, ':') + 1, NULL))
        return NULL;
    img_image_remove(builder->engine, task, source);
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
    if (is_fresh(work->builder, img_parts_stamp(present)))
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
    const char *stamp = img_parts_stamp(img_parts_get(builder, task, part, NULL));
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
