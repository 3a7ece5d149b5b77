#include "publish/partcache.h"

#include "core/clock.h"
#include "core/text.h"
#include "make/parts.h"
#include "make/supplied.h"
#include "publish/push.h"

typedef struct {
    const ImgTargetBuilder *builder;
    const ImgPart *part;
} Work;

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
    const char *stamp = img_text_or(img_parts_stamp(image), hosts->options.stamp);
    if (is_as_new(img_parts_find_stored(published->ledger, work->part), stamp))
        return IMG_ONCE_YES;

    g_autoptr(ImgAssembly) assembly = assemble_part(work, task, image, error);
    g_autoptr(ImgLeaks) secrets =
        img_supplied_leaks(hosts->workspace, work->builder->target->spec->entry);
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

void img_part_cache_fill(ImgHosts *hosts, ImgTask *task, const ImgTarget *target)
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
