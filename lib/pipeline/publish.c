#include "pipeline/publish.h"

#include "core/text.h"
#include "oci/ref.h"
#include "pipeline/push.h"
#include "registry/registry.h"

enum { CLEANUP_LIMIT_S = 30 };

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    ImgEngine *engine;
    const ImgPublication *publication;
    const char *repository, *tag;
} Publisher;

static gpointer fail_to_confirm(const Publisher *publisher, const char *digest, GError **error)
{
    return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                         "%s is said to be pushed, but %s:%s is not the tested image", digest,
                         publisher->repository, publisher->tag);
}

/* Returns what the tag names, if that has @digest. */
static ImgManifest *confirm(const Publisher *publisher, const char *digest, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgManifest) stored = img_registry_manifest(
        publisher->hosts->registry, publisher->task, publisher->repository, publisher->tag, &cause);
    if (!stored && !img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return img_pass_on_null(error, cause);
    if (!stored || !img_text_is(stored->digest, digest))
        return fail_to_confirm(publisher, digest, error);
    return g_steal_pointer(&stored);
}

static ImgManifest *push_directly(const Publisher *publisher, GError **error)
{
    const ImgPublication *publication = publisher->publication;
    ImgTask *task = publisher->task;
    const ImgStack *base = NULL;
    if (publication->base) {
        base = img_hosts_base(publisher->hosts, task, publication->base, error);
        if (!base)
            return NULL;
    }
    g_autoptr(ImgAssembly) saved = NULL;
    if (!publication->assembly) {
        saved = img_extract_layers(publisher->engine, task, publication->local, base, error);
        if (!saved)
            return NULL;
    }

    ImgPush push = {saved ? saved : publication->assembly,
                    publication->compression,
                    publisher->repository,
                    publisher->tag,
                    base,
                    publication->before,
                    publication->neighbour};
    return img_push_image(publisher->hosts, task, &push, error);
}

static ImgManifest *push_through_engine(const Publisher *publisher, GError **error)
{
    ImgHosts *hosts = publisher->hosts;
    const ImgLocalImage *image = publisher->publication->local;
    if (!img_gate_enter(hosts->engine_pushes, publisher->task, error))
        return NULL;
    g_autofree char *digest = NULL;
    if (img_image_tag(publisher->engine, publisher->task, image->id, publisher->repository,
                      publisher->tag, error))
        digest = img_image_push(publisher->engine, hosts->registry, publisher->task,
                                publisher->repository, publisher->tag, error);
    img_gate_leave(hosts->engine_pushes);

    g_autofree char *alias = img_ref_format(publisher->repository, publisher->tag);
    g_autoptr(ImgTask) cleanup = img_task_child(NULL, NULL, CLEANUP_LIMIT_S);
    img_image_remove(publisher->engine, cleanup, alias, NULL);
    g_autoptr(ImgManifest) stored = digest ? confirm(publisher, digest, error) : NULL;
    if (stored && !img_local_image_is(image, stored))
        return fail_to_confirm(publisher, digest, error);
    return g_steal_pointer(&stored);
}

/* The engine may have a route, a proxy, a mirror or an authority that this process has not. */
static ImgManifest *push_either_way(const Publisher *publisher, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgManifest) sent = push_directly(publisher, &cause);
    if (sent)
        return confirm(publisher, sent->digest, error);
    if (!img_task_check(publisher->task, error))
        return NULL;
    img_task_say(publisher->task, IMG_EVENT_NOTE,
                 "the direct push failed, so the engine pushes, which is slower: %s",
                 cause->message);
    return push_through_engine(publisher, error);
}

ImgArtifact *img_publish_image(ImgHosts *hosts, ImgTask *task, ImgPublished *published,
                               const ImgPublication *publication, GError **error)
{
    ImgEngine *engine =
        img_hosts_engine(hosts, task, IMG_BUILD_ENGINE, publication->platform, error);
    if (!engine)
        return NULL;
    g_autofree char *tag = img_mark_format(IMG_MARK_BUILD, publication->build, NULL);
    g_autofree char *whole = img_published_tag(published, tag);
    Publisher publisher = {
        hosts, task, engine, publication, published->destination->repository, .tag = whole};
    g_autoptr(ImgManifest) stored = push_either_way(&publisher, error);
    if (!stored)
        return NULL;
    img_registry_put_aside(hosts->registry, stored);
    img_ledger_learn(published->ledger, tag, stored->digest);
    return img_artifact_new(
        published, &(ImgBuild){.id = (char *)publication->build, .digest = stored->digest});
}

gboolean img_publish_move(ImgTask *task, ImgPublished *published, const ImgTagMove *move,
                          const char *digest, GError **error)
{
    g_autofree char *whole = img_published_tag(published, move->tag);
    if (move->movable)
        img_task_say(task, IMG_EVENT_STEP, "tag %s", whole);
    if (!img_registry_tag(published->registry, task, published->destination->repository, digest,
                          whole, move->movable, error))
        return FALSE;
    img_ledger_learn(published->ledger, move->tag, digest);
    return TRUE;
}

gboolean img_publish_mark(ImgTask *task, ImgPublished *published, const ImgArtifact *artifact,
                          ImgMarkKind kind, const char *hash, GError **error)
{
    g_autofree char *tag = img_mark_format(kind, artifact->build, hash);
    return img_publish_move(task, published, &(ImgTagMove){.tag = tag}, artifact->digest, error);
}
