#include "pipeline/publish.h"

#include "core/text.h"
#include "engine/images.h"
#include "registry/ref.h"
#include "registry/registry.h"

enum { ROUND_LIMIT = 10 };

/* An image's id is its config's digest on the classic store, and its manifest's on containerd's. */
static gboolean confirm(ImgSession *session, ImgTask *task, const char *id, const char *repository,
                        const char *tag, const char *digest, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgManifest) stored =
        img_registry_manifest(session->registry, task, repository, tag, &cause);
    if (!stored && !img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return img_pass_on(error, cause);
    const char *config = stored ? img_json_text(stored->json, "config", "digest") : NULL;
    if (!stored || !img_text_is(stored->digest, digest) ||
        !(img_text_is(id, digest) || (config && g_str_has_suffix(config, id))))
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "the engine says that it pushed %s, but %s:%s is not the tested image",
                        digest, repository, tag);
    img_registry_put_aside(session->registry, digest, stored->bytes);
    return TRUE;
}

char *img_publish_push(ImgSession *session, ImgTask *task, const json_t *image,
                       const char *repository, const char *tag, GError **error)
{
    const char *id = img_text_or(img_json_text(image, "Id"), "unknown");
    ImgEngine *engine = img_session_engine(session, task, IMG_BUILD_ENGINE, error);
    if (!engine || !img_gate_enter(session->pushes, task, error))
        return NULL;
    g_autofree char *digest =
        img_image_tag(engine, task, id, repository, tag, error)
            ? img_image_push(engine, session->registry, task, repository, tag, error)
            : NULL;
    img_gate_leave(session->pushes);
    g_autofree char *alias = img_ref_format(repository, tag);
    g_autoptr(ImgTask) cleanup = img_task_child(NULL, NULL, 30);
    img_image_remove(engine, cleanup, alias, NULL);
    return digest && confirm(session, task, id, repository, tag, digest, error)
               ? g_steal_pointer(&digest)
               : NULL;
}

gboolean img_publish_mark(ImgSession *session, ImgTask *task, const ImgShelf *shelf,
                          const char *digest, const char *word, const char *build, const char *hash,
                          GError **error)
{
    g_autofree char *tag = img_shelf_tag(shelf, word, build, hash);
    return img_registry_tag(session->registry, task, shelf->repository, digest, tag, FALSE, error);
}

static gboolean move(ImgSession *session, ImgTask *task, const ImgShelf *shelf, const char *word,
                     const char *digest, GError **error)
{
    g_autofree char *tag = img_shelf_tag(shelf, word, NULL, NULL);
    img_task_say(task, "step", "tag %s", tag);
    return img_registry_tag(session->registry, task, shelf->repository, digest, tag, TRUE, error);
}

gboolean img_publish_claim_latest(ImgSession *session, ImgTask *task, const ImgShelf *shelf,
                                  const char *key, const char *checks, const char *digest,
                                  GError **error)
{
    g_autofree char *run = g_strconcat(key, "-", session->stamp, NULL);
    return img_publish_mark(session, task, shelf, digest, "promo", run, checks, error) &&
           move(session, task, shelf, "latest", digest, error);
}

typedef enum { BROKEN, WRONG, RIGHT } Standing;

static Standing look_at(ImgSession *session, ImgTask *task, const ImgShelf *shelf, const char *word,
                        const char *digest, GError **error)
{
    if (!img_json_has(shelf->tags, word))
        return WRONG;
    g_autofree char *tag = img_shelf_tag(shelf, word, NULL, NULL);
    g_autoptr(GError) cause = NULL;
    g_autofree char *current =
        img_registry_digest(session->registry, task, shelf->repository, tag, &cause);
    if (current || img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return img_text_is(current, digest) ? RIGHT : WRONG;
    g_propagate_error(error, g_steal_pointer(&cause));
    return BROKEN;
}

/* `latest` belongs to the run that started last. If that is another, with another key, this run
 * only repairs what its own write may have displaced. */
static Standing settle_latest(ImgSession *session, ImgTask *task, const ImgPlan *plan,
                              const char *ours, gboolean wrote, GError **error)
{
    const ImgShelf *shelf = plan->shelf;
    const json_t *claim = json_array_get(shelf->promos, 0);
    gboolean later = g_strcmp0(img_json_text(claim, "stamp"), session->rank) > 0;
    gboolean outranked = later && !img_json_is(claim, "key", plan->recipe->key);
    if (outranked && !wrote) {
        img_task_say(task, "note", "latest is left alone: a run that started later has promoted %s",
                     img_json_text(claim, "key"));
        return RIGHT;
    }
    g_autofree char *wanted =
        outranked ? img_shelf_digest(shelf, session->registry, task, claim, error) : g_strdup(ours);
    Standing standing = wanted ? look_at(session, task, shelf, "latest", wanted, error) : BROKEN;
    if (standing != WRONG)
        return standing;
    gboolean moved = later ? move(session, task, shelf, "latest", wanted, error)
                           : img_publish_claim_latest(session, task, shelf, plan->recipe->key,
                                                      plan->checks, wanted, error);
    return moved ? WRONG : BROKEN;
}

/* Runs may differ in their checks, and a build that passed ours may have failed newer ones. So a
 * later run's checks decide, and a run that leaves `latest` alone never moves <key> backwards. */
static const json_t *choose_build(const ImgSession *session, const ImgPlan *plan,
                                  gboolean with_latest)
{
    const char *key = plan->recipe->key;
    const json_t *claim = img_json_find(plan->shelf->promos, "key", key);
    const json_t *ours = img_shelf_passed(plan->shelf, key, plan->checks);
    if (!ours || !img_json_text(claim, "checks"))
        return ours;
    const json_t *theirs = img_shelf_passed(plan->shelf, key, img_json_text(claim, "checks"));
    gboolean later = strcmp(img_json_text(claim, "stamp"), session->rank) > 0;
    gboolean newer = g_strcmp0(img_json_text(theirs, "stamp"), img_json_text(ours, "stamp")) > 0;
    return later || (newer && !with_latest) ? theirs : ours;
}

/* Two runs may write at once, so each looks again after writing until it finds nothing to do. */
gboolean img_publish_promote(ImgSession *session, ImgTask *task, const ImgPlan *plan,
                             gboolean with_latest, json_t *result, GError **error)
{
    ImgShelf *shelf = plan->shelf;
    const char *key = plan->recipe->key;
    gboolean wrote_latest = FALSE;
    for (int round = 0; round < ROUND_LIMIT; round++) {
        if (!img_shelf_refresh(shelf, session->registry, task, error))
            return FALSE;
        const json_t *best = choose_build(session, plan, with_latest);
        if (!best)
            return TRUE;
        g_autofree char *digest = img_shelf_digest(shelf, session->registry, task, best, error);
        Standing of_key = digest ? look_at(session, task, shelf, key, digest, error) : BROKEN;
        if (of_key == BROKEN ||
            (of_key == WRONG && !move(session, task, shelf, key, digest, error)))
            return FALSE;
        gboolean rolled_back = img_json_flag(img_shelf_newest(shelf, key), "held");
        Standing of_latest = with_latest && (wrote_latest || !rolled_back)
                                 ? settle_latest(session, task, plan, digest, wrote_latest, error)
                                 : RIGHT;
        if (of_latest == BROKEN || (of_key == RIGHT && of_latest == RIGHT))
            return of_latest != BROKEN;
        wrote_latest |= of_latest == WRONG;
        json_object_set_new(result, "promoted", json_true());
    }
    return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s: its tags do not stay as they are written",
                    shelf->repository);
}
