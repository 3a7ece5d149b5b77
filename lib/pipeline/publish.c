#include "pipeline/publish.h"

#include "core/text.h"
#include "engine/images.h"
#include "oci/ref.h"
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

static gboolean write_tag(const ImgSurvey *survey, const char *tag, const char *digest,
                          gboolean movable, GError **error)
{
    ImgShelf *shelf = survey->shelf;
    if (!img_registry_tag(survey->registry, survey->task, shelf->repository, digest, tag, movable,
                          error))
        return FALSE;
    img_shelf_learn(shelf, tag + strlen(shelf->prefix), digest);
    return TRUE;
}

gboolean img_publish_mark(const ImgSurvey *survey, const char *digest, const char *word,
                          const char *build, const char *hash, GError **error)
{
    g_autofree char *tag = img_shelf_tag(survey->shelf, word, build, hash);
    return write_tag(survey, tag, digest, FALSE, error);
}

gboolean img_publish_move(const ImgSurvey *survey, const char *word, const char *digest,
                          GError **error)
{
    g_autofree char *tag = img_shelf_tag(survey->shelf, word, NULL, NULL);
    img_task_say(survey->task, IMG_EVENT_STEP, "tag %s", tag);
    return write_tag(survey, tag, digest, TRUE, error);
}

ImgShelfRun img_publish_run(const ImgPlan *plan, gboolean with_latest)
{
    return (ImgShelfRun){plan->recipe->key, plan->checks, plan->gpu_checks,
                         plan->stamp,       plan->rank,   .with_latest = with_latest};
}

gboolean img_publish_look(ImgSession *session, ImgTask *task, ImgPlan *plan, GError **error)
{
    ImgSurvey survey = img_plan_survey(session, task, plan);
    if (!img_survey_refresh(&survey, error))
        return FALSE;
    /* While `latest` stands where it did, a promo that is new to us was only missing from a list.
     */
    if (img_json_is(img_shelf_latest(plan->shelf), "build", plan->follows))
        img_plan_outrank_future(session, plan);
    return TRUE;
}

/* The digests to write; each is NULL if that tag is right. */
typedef struct {
    char *key, *latest, *promo;
    char *promoted_key;
    gboolean undecided; /* What was chosen has turned out to be gone or marked. */
} Moves;

static void moves_clear(Moves *moves)
{
    g_free(moves->key);
    g_free(moves->latest);
    g_free(moves->promo);
    g_free(moves->promoted_key);
    *moves = (Moves){0};
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Moves, moves_clear)

/* The digest of @chosen, a build or a promo, if the tag @word should move there; else "". */
static char *find_move(const ImgSurvey *survey, const json_t *chosen, const char *word,
                       Moves *moves, GError **error)
{
    if (!chosen)
        return g_strdup("");
    ImgShelf *shelf = survey->shelf;
    const char *own = img_json_text(chosen, "tag") + strlen(shelf->prefix);
    if (img_text_is(img_shelf_known_digest(shelf, own, NULL),
                    img_shelf_known_digest(shelf, word, NULL)))
        return g_strdup("");
    gboolean is_build = g_str_has_prefix(own, "build-");
    const char *id = img_json_text(chosen, "build");
    if (is_build && !img_survey_build(survey, id, error))
        return NULL;
    char *digest = is_build ? g_strdup(img_text_or(img_shelf_known_digest(shelf, own, NULL), ""))
                            : img_survey_tag(survey, img_json_text(chosen, "tag"), error);
    if (!digest)
        return NULL;
    moves->undecided |= !*digest || (is_build && !json_equal(chosen, img_shelf_build(shelf, id)));
    if (img_text_is(digest, img_shelf_known_digest(shelf, word, NULL)))
        *digest = '\0';
    return digest;
}

static gboolean find_moves(const ImgSurvey *survey, const ImgPromotion *decision, Moves *moves,
                           GError **error)
{
    g_autoptr(json_t) for_key = json_incref((json_t *)decision->for_key);
    g_autoptr(json_t) for_latest = json_incref((json_t *)decision->for_latest);
    g_autofree char *key = find_move(survey, for_key, survey->key, moves, error);
    g_autofree char *latest = key ? find_move(survey, for_latest, "latest", moves, error) : NULL;
    if (!latest)
        return FALSE;
    moves->key = g_strdup(img_text_or(key, NULL));
    moves->latest = g_strdup(img_text_or(latest, NULL));
    if (!for_latest || !decision->claims)
        return TRUE;
    /* A run that was killed may have moved `latest` without leaving word. And a catalog that has
     * come to want what a rollback chose ends that rollback. */
    const ImgShelf *shelf = survey->shelf;
    const json_t *claim = json_array_get(shelf->promos, 0);
    moves->promoted_key = g_strdup(img_json_text(for_latest, "key"));
    if (*latest || !img_json_is(claim, "key", moves->promoted_key) ||
        !img_json_text(claim, "checks"))
        moves->promo =
            g_strdup(img_shelf_known_digest(shelf, "build", img_json_text(for_latest, "build")));
    return TRUE;
}

static gboolean make_moves(const ImgSurvey *survey, const Moves *moves, const ImgShelfRun *run,
                           GError **error)
{
    if (moves->key && !img_publish_move(survey, run->key, moves->key, error))
        return FALSE;
    if (moves->latest && !img_publish_move(survey, "latest", moves->latest, error))
        return FALSE;
    if (!moves->promo)
        return TRUE;
    g_autofree char *name = g_strconcat(moves->promoted_key, "-", run->stamp, NULL);
    return img_publish_mark(survey, moves->promo, "promo", name, run->checks, error);
}

/* Two runs may write at once, so each looks again after writing until it finds nothing to do. An
 * image for which there was no work is first judged by its plan's look, which costs no listing. */
gboolean img_publish_promote(ImgSession *session, ImgTask *task, ImgPlan *plan,
                             gboolean with_latest, json_t *result, GError **error)
{
    gboolean wrote_latest = FALSE;
    for (int round = 0; round < ROUND_LIMIT; round++) {
        gboolean by_plan = round == 0 && img_text_is(plan->action, "none");
        if (!by_plan && !img_publish_look(session, task, plan, error))
            return FALSE;
        ImgShelfRun run = img_publish_run(plan, with_latest);
        run.wrote_latest = wrote_latest;
        ImgPromotion decision = img_promotion_decide(plan->shelf, &run);
        g_autofree char *theirs = g_strdup(img_json_text(decision.yields_to, "key"));
        ImgSurvey survey = img_plan_survey(session, task, plan);
        g_auto(Moves) moves = {0};
        if (!find_moves(&survey, &decision, &moves, error))
            return FALSE;
        if (!moves.undecided && !moves.key && !moves.latest && !moves.promo) {
            if (theirs)
                img_task_say(task, IMG_EVENT_NOTE,
                             "latest is left alone: a run that started later has promoted %s",
                             theirs);
            return TRUE;
        }
        if (moves.undecided || by_plan)
            continue;
        if (!make_moves(&survey, &moves, &run, error))
            return FALSE;
        wrote_latest |= moves.latest != NULL;
        if (moves.key || moves.latest)
            json_object_set_new(result, "promoted", json_true());
    }
    return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s: its tags do not stay as they are written",
                    plan->shelf->repository);
}
