#include "publish/push.h"

#include "core/clock.h"
#include "core/text.h"
#include "make/parts.h"
#include "make/supplied.h"
#include "oci/ref.h"
#include "publish/upload.h"
#include "registry/registry.h"

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    ImgEngine *engine;
    const ImgPush *push;
    const char *repository, *tag;
} Pusher;

static gpointer fail_to_confirm(const Pusher *pusher, const char *digest, GError **error)
{
    return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                         "%s is said to be pushed, but %s:%s is not the tested image", digest,
                         pusher->repository, pusher->tag);
}

/* Returns what the tag names, if that has @digest. */
static ImgManifest *confirm(const Pusher *pusher, const char *digest, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgManifest) stored = img_registry_manifest(pusher->hosts->registry, pusher->task,
                                                          pusher->repository, pusher->tag, &cause);
    if (!stored && !img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return img_pass_on_null(error, cause);
    if (!stored || !img_text_is(stored->digest, digest))
        return fail_to_confirm(pusher, digest, error);
    return g_steal_pointer(&stored);
}

static ImgManifest *push_directly(const Pusher *pusher, GError **error)
{
    const ImgPush *push = pusher->push;
    ImgTask *task = pusher->task;
    const ImgStack *base = NULL;
    if (push->base) {
        base = img_hosts_base(pusher->hosts, task, push->base, error);
        if (!base)
            return NULL;
    }
    g_autoptr(ImgAssembly) saved = NULL;
    if (!push->assembly) {
        saved = img_extract_layers(pusher->engine, task, push->local, base, error);
        if (!saved) {
            img_error_blame_host(
                *error); /* So the engine is asked to push what it keeps to itself. */
            return NULL;
        }
    }

    ImgUpload upload = {saved ? saved : push->assembly,
                        push->compression,
                        pusher->repository,
                        pusher->tag,
                        base,
                        push->before,
                        push->neighbour};
    return img_upload_image(pusher->hosts, task, &upload, error);
}

static ImgManifest *push_through_engine(const Pusher *pusher, GError **error)
{
    ImgHosts *hosts = pusher->hosts;
    const ImgLocalImage *image = pusher->push->local;
    if (!img_gate_enter(hosts->engine_pushes, pusher->task, error))
        return NULL;
    g_autofree char *digest = NULL;
    if (img_image_tag(pusher->engine, pusher->task, image->id, pusher->repository, pusher->tag,
                      error))
        digest = img_image_push(pusher->engine, hosts->registry, pusher->task, pusher->repository,
                                pusher->tag, error);
    img_gate_leave(hosts->engine_pushes);

    g_autofree char *alias = img_ref_format(pusher->repository, pusher->tag);
    img_image_remove(pusher->engine, NULL, alias);
    g_autoptr(ImgManifest) stored = digest ? confirm(pusher, digest, error) : NULL;
    if (stored && !img_local_image_is(image, stored))
        return fail_to_confirm(pusher, digest, error);
    return g_steal_pointer(&stored);
}

/* The engine may have a route, a proxy, a mirror or an authority that this process has not. So what
 * is not found here, such as the base's layers, may be there for it. */
static gboolean is_out_of_reach(const GError *failure)
{
    return img_error_status(failure) == IMG_STATUS_UNAVAILABLE ||
           img_error_is(failure, IMG_ERROR_NOT_FOUND);
}

static ImgManifest *push_either_way(const Pusher *pusher, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgManifest) sent = push_directly(pusher, &cause);
    if (sent)
        return confirm(pusher, sent->digest, error);
    if (!img_task_check(pusher->task, error))
        return NULL;
    if (!is_out_of_reach(cause))
        return img_pass_on_null(error, cause);
    img_task_say(pusher->task, IMG_EVENT_NOTE,
                 "the direct push failed, so the engine pushes, which is slower: %s",
                 cause->message);
    return push_through_engine(pusher, error);
}

ImgArtifact *img_push(ImgHosts *hosts, ImgTask *task, ImgPublished *published, const ImgPush *push,
                      GError **error)
{
    ImgEngine *engine = img_hosts_engine(hosts, task, IMG_BUILD_ENGINE, push->platform, error);
    if (!engine)
        return NULL;
    g_autofree char *tag = img_mark_format(IMG_MARK_BUILD, push->build, NULL);
    g_autofree char *whole = img_published_tag(published, tag);
    Pusher pusher = {hosts, task, engine, push, published->destination->repository, .tag = whole};
    g_autoptr(ImgManifest) stored = push_either_way(&pusher, error);
    if (!stored)
        return NULL;
    img_registry_put_aside(hosts->registry, stored);
    img_ledger_learn(published->ledger, tag, stored->digest);
    return img_artifact_new(published,
                            &(ImgBuild){.id = (char *)push->build, .digest = stored->digest});
}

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
