#include "pipeline/publish.h"

#include "core/text.h"
#include "oci/ref.h"
#include "registry/registry.h"

enum { CLEANUP_LIMIT_S = 30 };

/* An image's id is its config's digest on the classic store, and its manifest's on containerd's. */
static gboolean is_image(const ImgManifest *manifest, const char *id)
{
    return img_text_is(id, manifest->digest) ||
           (manifest->config && g_str_has_suffix(manifest->config->digest, id));
}

static gboolean confirm(ImgRegistry *registry, ImgTask *task, const char *id,
                        const char *repository, const char *tag, const char *digest, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgManifest) stored = img_registry_manifest(registry, task, repository, tag, &cause);
    if (!stored && !img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return img_pass_on(error, cause);
    if (!stored || !img_text_is(stored->digest, digest) || !is_image(stored, id))
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "the engine says that it pushed %s, but %s:%s is not the tested image",
                        digest, repository, tag);
    img_registry_put_aside(registry, stored);
    return TRUE;
}

/* Returns the digest that the engine gives. */
static char *push(ImgSession *session, ImgTask *task, const char *id, const char *repository,
                  const char *tag, GError **error)
{
    ImgEngine *engine = img_session_engine(session, task, IMG_BUILD_ENGINE, error);
    if (!engine || !img_gate_enter(session->pushes, task, error))
        return NULL;
    char *digest = NULL;
    if (img_image_tag(engine, task, id, repository, tag, error))
        digest = img_image_push(engine, session->registry, task, repository, tag, error);
    img_gate_leave(session->pushes);

    g_autofree char *alias = img_ref_format(repository, tag);
    g_autoptr(ImgTask) cleanup = img_task_child(NULL, NULL, CLEANUP_LIMIT_S);
    img_image_remove(engine, cleanup, alias, NULL);
    return digest;
}

ImgArtifact *img_publish_image(ImgSession *session, ImgTask *task, ImgPublished *published,
                               const ImgLocalImage *image, const char *build, GError **error)
{
    const char *repository = published->destination->repository;
    g_autofree char *tag = img_mark_format(IMG_MARK_BUILD, build, NULL);
    g_autofree char *whole = img_published_tag(published, tag);
    g_autofree char *digest = push(session, task, image->id, repository, whole, error);
    if (!digest)
        return NULL;
    if (!confirm(session->registry, task, image->id, repository, whole, digest, error))
        return NULL;
    img_ledger_learn(published->ledger, tag, digest);
    return img_artifact_new(published, &(ImgBuild){.id = (char *)build, .digest = digest});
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
