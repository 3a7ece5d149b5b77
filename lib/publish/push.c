#include "publish/push.h"

#include "core/text.h"
#include "oci/ref.h"
#include "publish/upload.h"
#include "registry/registry.h"

enum { STOCKS_AT_ONCE = 4 };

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
                        .neighbour = push->neighbour};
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

void img_push_ahead(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                    const ImgAssembly *image)
{
    const ImgSettings *settings = hosts->workspace->settings;
    gboolean has_known = FALSE;
    img_map_each (image->layers, layer)
        has_known |= ((const ImgLayer *)layer->item)->is_known;
    if (!has_known)
        return;
    const ImgPublished *published = target->published;
    g_autoptr(ImgStack) before = img_published_stack(
        published, task, img_ledger_digest(published->ledger, IMG_LATEST), target->spec->platform);
    g_autoptr(ImgDestination) shared = img_destination_new(settings, IMG_PARTS_NAME, NULL);
    ImgUpload upload = {image, settings->compression, published->destination->repository,
                        .before = before, .neighbour = shared ? shared->repository : NULL};
    img_upload_ahead(hosts, task, &upload);
}

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgImage *image;
    const GPtrArray *stocks;
} Sharing;

typedef struct {
    const Sharing *sharing;
    const ImgStock *stock;
    const char *build;
} Share;

static gpointer push_stock(ImgTask *task, void *data, GError **error)
{
    const Share *share = data;
    ImgHosts *hosts = share->sharing->hosts;
    const ImgImage *image = share->sharing->image;
    g_autoptr(ImgPublished) shared = img_published_find(hosts, task, IMG_PARTS_NAME, error);
    g_autoptr(ImgAssembly) assembly =
        shared ? img_stocks_as_image(image->stocks, share->stock, error) : NULL;
    if (!assembly)
        return NULL;
    g_autofree char *mark = img_mark_format(IMG_MARK_BUILD, share->build, NULL);
    g_autofree char *tag = img_published_tag(shared, mark);
    ImgUpload upload = {assembly,
                        hosts->packing.compression,
                        shared->destination->repository,
                        tag,
                        .neighbour = image->target->published->destination->repository,
                        .keeps_blobs = TRUE};
    g_autoptr(ImgManifest) sent = img_upload_image(hosts, task, &upload, error);
    return sent ? IMG_ONCE_YES : NULL;
}

static gboolean share_one(gsize index, void *data, GError **error)
{
    const Sharing *sharing = data;
    const ImgStock *stock = sharing->stocks->pdata[index];
    g_autofree char *build = g_strconcat(stock->key, "-", stock->stamp, NULL);
    g_autofree char *key = g_strconcat("pushed stock ", build, NULL);
    if (img_once(sharing->hosts->once, key, sharing->task, push_stock,
                 &(Share){sharing, stock, build}, NULL, error))
        return TRUE;
    img_task_cancel(sharing->task);
    if (img_error_is(*error, IMG_ERROR_CANCELLED))
        g_clear_error(error);
    return !*error;
}

void img_push_stocks(ImgHosts *hosts, ImgTask *parent, const ImgImage *image)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) stocks = img_stocks_list_unshared(image->stocks, &cause);
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, 0);
    if (!stocks || !img_parallel_try(stocks->len, STOCKS_AT_ONCE, share_one,
                                     &(Sharing){hosts, task, image, stocks}, &cause))
        img_task_say(parent, IMG_EVENT_NOTE, "its known layers are not cached in the registry: %s",
                     cause->message);
}
