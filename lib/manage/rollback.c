/* `rollback`: moving `latest` back to the image that it pointed at before. */
#include "core/text.h"
#include "manage/manage.h"
#include "pipeline/publish.h"
#include "registry/registry.h"

/* The build whose digest is @digest, of @key if one is given. NULL with no error if there is none.
 */
static const json_t *find_build(ImgSession *session, ImgTask *task, const ImgShelf *shelf,
                                const char *key, const char *digest, GError **error)
{
    img_json_each (shelf->builds, build) {
        if (key && !img_json_is(build, "key", key))
            continue;
        g_autofree char *own = img_shelf_digest(shelf, session->registry, task, build, error);
        if (!own || img_text_is(own, digest))
            return own ? build : NULL;
    }
    return NULL;
}

static const json_t *find_previous(ImgSession *session, ImgTask *task, const ImgShelf *shelf,
                                   const char *current, char **digest, GError **error)
{
    img_json_each (shelf->promos, promo) {
        g_autofree char *promoted = img_shelf_digest(shelf, session->registry, task, promo, error);
        if (!promoted)
            return NULL;
        const json_t *build =
            img_text_is(promoted, current)
                ? NULL
                : find_build(session, task, shelf, img_json_text(promo, "key"), promoted, error);
        if (*error)
            return NULL;
        if (json_object_get(build, "pass") && !json_object_get(build, "fail") &&
            !img_json_flag(build, "held")) {
            *digest = g_steal_pointer(&promoted);
            return build;
        }
    }
    return img_fail_null(error, IMG_ERROR_FAILED, "%s has no earlier passed image to go back to",
                         shelf->repository);
}

/* Newer builds of its key are held too, or a candidate that awaits a GPU would undo the rollback.
 */
static gboolean hold(ImgSession *session, ImgTask *task, const ImgShelf *shelf, const json_t *held,
                     GError **error)
{
    img_json_each (shelf->builds, build) {
        if (!img_json_is(build, "key", img_json_text(held, "key")) ||
            img_json_flag(build, "held") ||
            strcmp(img_json_text(build, "stamp"), img_json_text(held, "stamp")) < 0)
            continue;
        g_autofree char *digest = img_shelf_digest(shelf, session->registry, task, build, error);
        if (!digest || !img_publish_mark(session, task, shelf, digest, "hold",
                                         img_json_text(build, "build"), NULL, error))
            return FALSE;
    }
    return TRUE;
}

gboolean img_command_rollback(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    g_autofree char *name = img_catalog_fold(img_command_argument(session, 0));
    g_autoptr(ImgShelf) shelf = img_session_shelf(session, task, name, error);
    if (!shelf)
        return FALSE;
    if (!img_json_has(shelf->tags, "latest"))
        return img_fail(error, IMG_ERROR_NOT_FOUND, "%s has never been promoted in %s", name,
                        shelf->repository);
    g_autofree char *latest = img_shelf_tag(shelf, "latest", NULL, NULL), *digest = NULL;
    g_autofree char *current =
        img_registry_digest(session->registry, task, shelf->repository, latest, error);
    const json_t *previous =
        current ? find_previous(session, task, shelf, current, &digest, error) : NULL;
    const json_t *held = previous ? find_build(session, task, shelf, NULL, current, error) : NULL;
    if (*error)
        return FALSE;
    const char *key = img_json_text(previous, "key");
    g_autofree char *key_tag = img_shelf_tag(shelf, key, NULL, NULL);
    /* The hold comes first: from then on no run promotes that build again. */
    if ((held && !hold(session, task, shelf, held, error)) ||
        !img_publish_claim_latest(session, task, shelf, key, NULL, digest, error) ||
        (img_json_is(held, "key", key) &&
         !img_registry_tag(session->registry, task, shelf->repository, digest, key_tag, TRUE,
                           error)))
        return FALSE;
    json_object_update_new(result, json_pack("{ss ss ss ss? ss so}", "name", name, "key", key,
                                             "build", img_json_text(previous, "build"), "held",
                                             img_json_text(held, "build"), "digest", digest, "ref",
                                             json_sprintf("%s@%s", shelf->repository, digest)));
    return TRUE;
}
