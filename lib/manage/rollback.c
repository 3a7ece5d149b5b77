/* `rollback`: moving `latest` back to the image that it pointed at before. */
#include "core/clock.h"
#include "core/text.h"
#include "manage/manage.h"
#include "pipeline/publish.h"
#include "verify/suite.h"

enum { ATTEMPTS = 3 };

/* The build that @promo names, with its marks confirmed; JSON's null if that is gone. */
static json_t *find_promoted(const ImgSurvey *survey, const json_t *promo, GError **error)
{
    g_autofree char *digest = img_survey_tag(survey, img_json_text(promo, "tag"), error);
    if (!digest)
        return NULL;
    g_autofree char *id =
        *digest ? img_survey_identify(survey, digest, img_json_text(promo, "key"), error)
                : g_strdup("");
    if (!id)
        return NULL;
    ImgSurvey for_gpu = *survey;
    for_gpu.checks = survey->gpu_checks;
    if (*id && (!img_survey_build(survey, id, error) || !img_survey_build(&for_gpu, id, error)))
        return NULL;
    json_t *build = (json_t *)img_shelf_build(survey->shelf, id);
    return build ? json_incref(build) : json_null();
}

/* Checks that never promoted anything, such as ones with a typo, may have failed every build. */
static gboolean is_sound(const ImgSurvey *survey, const json_t *build)
{
    img_json_each (json_object_get(build, "fail"), each) {
        const char *hash = json_string_value(each);
        if (img_text_is(hash, survey->checks) || img_text_is(hash, survey->gpu_checks) ||
            img_json_find(survey->shelf->promos, "checks", hash))
            return FALSE;
    }
    return json_object_get(build, "pass") && !img_json_flag(build, "held");
}

static gboolean is_same(const json_t *build, const json_t *other)
{
    return img_json_is(build, "build", img_json_text(other, "build"));
}

typedef struct {
    json_t *from; /* NULL if `latest` names no build of ours. */
    json_t *to;
    gboolean announced; /* Its promo is there. */
} Step;

static void step_clear(Step *step)
{
    json_decref(step->from);
    json_decref(step->to);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Step, step_clear)

/* A rollback that was killed has left its promo, and perhaps moved `latest`, but held nothing. It
 * is finished, where another would go back to the very build that it was leaving. */
static gboolean choose_step(const ImgSurvey *survey, Step *step, GError **error)
{
    g_autoptr(json_t) current = json_incref((json_t *)img_shelf_latest(survey->shelf));
    g_autoptr(json_t) promos = json_copy(survey->shelf->promos);
    gboolean after_rollback = FALSE;
    img_json_each (promos, promo) {
        g_autoptr(json_t) build = find_promoted(survey, promo, error);
        if (!build)
            return FALSE;
        gboolean by_rollback = promo_index == 0 && !img_json_text(promo, "checks");
        after_rollback |= by_rollback && is_same(build, current);
        if (is_same(build, current) || !is_sound(survey, build))
            continue;
        if (after_rollback && promo_index == 1)
            *step = (Step){json_incref(build), json_incref(current), TRUE};
        else
            *step = (Step){json_incref(current), json_incref(build), by_rollback};
        return TRUE;
    }
    return img_fail(error, IMG_ERROR_FAILED, "%s has no earlier passed image to go back to",
                    survey->shelf->repository);
}

/* Newer builds of its key are held too, or a candidate that awaits a GPU would undo the rollback.
 */
static gboolean hold(const ImgSurvey *survey, const json_t *held, GError **error)
{
    g_autoptr(json_t) builds = json_copy(survey->shelf->builds);
    img_json_each (builds, build) {
        if (!img_json_is(build, "key", img_json_text(held, "key")) ||
            img_json_flag(build, "held") ||
            strcmp(img_json_text(build, "stamp"), img_json_text(held, "stamp")) < 0)
            continue;
        g_autofree char *digest = img_survey_tag(survey, img_json_text(build, "tag"), error);
        if (!digest)
            return FALSE;
        if (*digest &&
            !img_publish_mark(survey, digest, "hold", img_json_text(build, "build"), NULL, error))
            return FALSE;
    }
    return TRUE;
}

/* Meanwhile a run may have promoted the build again before it was held, or gc deleted the other. */
static gboolean make_good(const ImgSurvey *survey, const Step *step, const char *digest,
                          GError **error)
{
    const char *id = img_json_text(step->to, "build");
    if (!img_survey_confirm(survey, error) || !img_survey_build(survey, id, error))
        return FALSE;
    if (!img_shelf_build(survey->shelf, id)) {
        if (!img_publish_mark(survey, digest, "build", id, NULL, error))
            return FALSE;
        img_json_each (json_object_get(step->to, "pass"), hash) {
            if (!img_publish_mark(survey, digest, "pass", id, json_string_value(hash), error))
                return FALSE;
        }
    }
    if (img_json_has(survey->shelf->tags, "latest") &&
        !img_json_flag(img_shelf_latest(survey->shelf), "held"))
        return TRUE;
    return img_publish_move(survey, "latest", digest, error);
}

/* The hold comes last, so that `latest` never names a held build, wherever this is killed. */
static gboolean take_step(const ImgSurvey *survey, const Step *step, const char *stamp,
                          const char *digest, GError **error)
{
    const char *key = img_json_text(step->to, "key");
    g_autofree char *run = g_strconcat(key, "-", stamp, NULL);
    if (!step->announced && !img_publish_mark(survey, digest, "promo", run, NULL, error))
        return FALSE;
    if (!img_publish_move(survey, "latest", digest, error))
        return FALSE;
    if (img_json_is(step->from, "key", key) && !img_publish_move(survey, key, digest, error))
        return FALSE;
    if (step->from && !hold(survey, step->from, error))
        return FALSE;
    return make_good(survey, step, digest, error);
}

/* A rollback goes by the tags as it finds them, so it is always their newest. */
static char *choose_stamp(const ImgSession *session, const ImgShelf *shelf)
{
    const char *newest = img_shelf_newest_stamp(shelf);
    if (g_strcmp0(newest, session->stamp) < 0)
        return g_strdup(session->stamp);
    gint64 now = img_clock_now();
    return img_shelf_derive_stamp(shelf, now, now);
}

/* IMG_ERROR_NOT_FOUND means that the build which it chose was deleted under its hands. */
static gboolean roll_back(const ImgSession *session, const ImgSurvey *survey, json_t *result,
                          GError **error)
{
    const ImgShelf *shelf = survey->shelf;
    g_auto(Step) step = {0};
    if (!choose_step(survey, &step, error))
        return FALSE;
    const char *id = img_json_text(step.to, "build");
    g_autofree char *digest = g_strdup(img_shelf_known_digest(shelf, "build", id));
    g_autofree char *stamp = choose_stamp(session, shelf);
    if (!take_step(survey, &step, stamp, digest, error))
        return FALSE;
    json_object_update_new(
        result, json_pack("{ss ss ss? ss so}", "key", img_json_text(step.to, "key"), "build", id,
                          "held", img_json_text(step.from, "build"), "digest", digest, "ref",
                          json_sprintf("%s@%s", shelf->repository, digest)));
    return TRUE;
}

/* NULL if the name is no longer one that the workspace can read. */
static char *hash_checks(const ImgSession *session, const char *name, gboolean uses_gpu)
{
    g_autoptr(ImgSpec) spec = img_spec_new(session->workspace, name);
    if (!img_spec_accept(spec, NULL))
        return NULL;
    return img_suite_hash(session->workspace, spec, uses_gpu,
                          img_text_is(session->gpu_policy, "off"), NULL);
}

gboolean img_command_rollback(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    g_autofree char *name = img_catalog_fold(img_command_argument(session, 0));
    g_autoptr(ImgShelf) shelf = img_session_shelf(session, task, name, error);
    g_autofree char *checks = hash_checks(session, name, FALSE);
    g_autofree char *gpu_checks = hash_checks(session, name, TRUE);
    ImgSurvey survey = {session->registry, task, shelf, NULL, checks, gpu_checks};
    if (!shelf || !img_survey_confirm(&survey, error))
        return FALSE;
    if (!img_json_has(shelf->tags, "latest"))
        return img_fail(error, IMG_ERROR_NOT_FOUND, "%s has never been promoted in %s", name,
                        shelf->repository);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        g_autoptr(GError) cause = NULL;
        if (roll_back(session, &survey, result, &cause)) {
            img_json_set(result, "name", name);
            return TRUE;
        }
        if (!img_error_is(cause, IMG_ERROR_NOT_FOUND))
            return img_pass_on(error, cause);
        img_task_say(task, IMG_EVENT_NOTE,
                     "the build to go back to has just been deleted; choosing again");
        if (!img_survey_refresh(&survey, error))
            return FALSE;
    }
    return img_fail(error, IMG_ERROR_UNAVAILABLE,
                    "the earlier builds in %s are being deleted; try again when gc has ended",
                    shelf->repository);
}
