#include "published/survey.h"

#include "core/text.h"
#include "ledger/labels.h"
#include "published/ancestry.h"
#include "published/repeats.h"
#include "registry/image.h"
#include "registry/registry.h"

enum { GUESSES = 2, CHAIN_LIMIT = 10, RECENT_LIMIT = 20 };

gboolean img_survey_tag(const ImgSurvey *survey, const char *tag, GError **error)
{
    const ImgPublished *published = survey->published;
    g_autofree char *whole = img_published_tag(published, tag);
    g_autoptr(GError) cause = NULL;
    g_autofree char *digest = img_registry_digest(
        published->registry, survey->task, published->destination->repository, whole, &cause);
    /* Artifactory refuses what it lacks. */
    gboolean absent =
        img_error_is(cause, IMG_ERROR_NOT_FOUND) ||
        (img_error_is(cause, IMG_ERROR_DENIED) && !img_ledger_has_tag(published->ledger, tag));
    if (!digest && !absent)
        return img_pass_on(error, cause);
    img_ledger_learn(published->ledger, tag, digest);
    return TRUE;
}

static gboolean ask_build(const ImgSurvey *survey, const char *build, GError **error)
{
    g_autofree char *tag = img_mark_format(IMG_MARK_BUILD, build, NULL);
    return img_survey_tag(survey, tag, error);
}

/* A mark is never taken back, so one that is known needs no request. */
static gboolean ask_mark(const ImgSurvey *survey, ImgMarkKind kind, const char *build,
                         const char *hash, GError **error)
{
    g_autofree char *tag = img_mark_format(kind, build, hash);
    if (img_ledger_has_tag(survey->published->ledger, tag))
        return TRUE;
    return img_survey_tag(survey, tag, error);
}

static gboolean ask_verdict(const ImgSurvey *survey, const ImgBuild *build, const char *hash,
                            GError **error)
{
    if (!*hash)
        return TRUE;
    if (!ask_mark(survey, IMG_MARK_PASS, build->id, hash, error))
        return FALSE;
    if (!ask_mark(survey, IMG_MARK_FAIL, build->id, hash, error))
        return FALSE;
    if (img_list_has(build->passed, hash))
        return TRUE;
    return ask_mark(survey, IMG_MARK_CHECKED, build->id, hash, error);
}

/* A target's run has the wrong hash for an index. */
static gboolean ask_footing(const ImgSurvey *survey, ImgBuild *build, GError **error)
{
    ImgPublished *published = survey->published;
    const ImgRun *run = survey->run;
    if (!published->ancestors || build->held)
        return TRUE;
    const ImgBuild *latest = img_ledger_latest(published->ledger);
    gboolean if_tested = latest && latest != build && latest->footing == IMG_FOOTING_FAILED;
    ImgFooting before = build->footing;
    if (!img_ancestry_judge(survey->task, published, build->digest, if_tested, &build->footing,
                            error))
        return FALSE;
    published->ledger->changes += build->footing != before;
    if (build->footing == IMG_FOOTING_HELD)
        img_published_owe(published, IMG_MARK_ORPHAN, build->id, NULL, build->digest);
    if (build->footing == IMG_FOOTING_FAILED && *run->checks &&
        (!run->in_index || img_text_is(build->key, run->key)))
        img_published_owe(published, IMG_MARK_FAIL, build->id, run->checks, build->digest);
    return TRUE;
}

static gboolean ask_repeats(const ImgSurvey *survey, ImgBuild *build, GError **error)
{
    if (build->repeats || build->is_orphan)
        return TRUE;
    if (!img_repeats_find(survey->task, survey->published, survey->run, build, &build->repeats,
                          error))
        return FALSE;
    if (build->repeats)
        img_published_owe(survey->published, IMG_MARK_HOLD, build->id, NULL, build->digest);
    return TRUE;
}

gboolean img_survey_build(const ImgSurvey *survey, const char *build, GError **error)
{
    if (!ask_build(survey, build, error))
        return FALSE;
    if (!img_ledger_build(survey->published->ledger, build))
        return TRUE;
    ImgBuild *found = img_ledger_annotate(survey->published->ledger, build);
    if (!ask_mark(survey, IMG_MARK_HOLD, build, NULL, error))
        return FALSE;
    if (!ask_verdict(survey, found, survey->run->checks, error))
        return FALSE;
    return ask_footing(survey, found, error) && ask_repeats(survey, found, error);
}

/* A run that builds and promotes gives its promo the build's name. */
static gboolean ask_all_marks(const ImgSurvey *survey, const ImgBuild *build,
                              const char *labelled_hash, GError **error)
{
    const char *hashes[] = {labelled_hash, survey->run->checks, survey->run->gpu_checks};
    for (gsize i = 0; i < G_N_ELEMENTS(hashes); i++) {
        if (!img_tag_is_hash(hashes[i]) || (i > 0 && img_text_is(hashes[i], hashes[i - 1])))
            continue;
        if (!ask_verdict(survey, build, hashes[i], error))
            return FALSE;
        if (!ask_mark(survey, IMG_MARK_PROMO, build->id, hashes[i], error))
            return FALSE;
    }
    return ask_mark(survey, IMG_MARK_HOLD, build->id, NULL, error);
}

/* Adds @first if the list lacks it, and so on with the build that `latest` named before it. */
static gboolean discover(const ImgSurvey *survey, const char *first, GError **error)
{
    const ImgLedger *ledger = survey->published->ledger;
    g_autofree char *id = g_strdup(first);
    for (int step = 0; step < CHAIN_LIMIT; step++) {
        if (!img_tag_is_build(id) || img_ledger_build(ledger, id))
            return TRUE;
        if (!ask_build(survey, id, error))
            return FALSE;
        const ImgBuild *build = img_ledger_build(ledger, id);
        if (!build)
            return TRUE;
        g_autoptr(ImgRemoteImage) image =
            img_published_image(survey->published, survey->task, build->digest, NULL, NULL);
        if (!ask_all_marks(survey, build, img_remote_image_label(image, IMG_LABEL_CHECKS), error))
            return FALSE;
        img_text_assign(&id, img_remote_image_label(image, IMG_LABEL_FOLLOWS));
    }
    return TRUE;
}

/* Asks for the digests of at most @limit builds, of @key if given, until one is @digest. */
static gboolean search(const ImgSurvey *survey, const char *digest, const char *key, guint limit,
                       GError **error)
{
    const ImgLedger *ledger = survey->published->ledger;
    g_autoptr(GPtrArray) builds = g_ptr_array_copy(ledger->builds, NULL, NULL);
    img_foreach (const ImgBuild *, build, builds) {
        if (limit == 0 || img_ledger_build_at(ledger, digest))
            return TRUE;
        if (build->digest || (key && !img_text_is(build->key, key)))
            continue;
        if (!img_survey_tag(survey, build->tag, error))
            return FALSE;
        limit--;
    }
    return TRUE;
}

gboolean img_survey_trace(const ImgSurvey *survey, const char *tag, const char *likely_key,
                          GError **error)
{
    const ImgLedger *ledger = survey->published->ledger;
    if (!img_survey_tag(survey, tag, error))
        return FALSE;
    g_autofree char *digest = g_strdup(img_ledger_digest(ledger, tag));
    if (!digest)
        return TRUE;
    if (likely_key && !search(survey, digest, likely_key, GUESSES, error))
        return FALSE;
    if (img_ledger_build_at(ledger, digest))
        return TRUE;

    g_autoptr(ImgRemoteImage) image =
        img_published_image(survey->published, survey->task, digest, NULL, NULL);
    if (!discover(survey, img_remote_image_label(image, IMG_LABEL_BUILD), error))
        return FALSE;
    return search(survey, digest, img_remote_image_label(image, IMG_LABEL_KEY), G_MAXUINT, error);
}

/* A build that a decision would rest on, and that is not among those @confirmed. */
static const ImgBuild *find_unconfirmed(const ImgLedger *ledger, const ImgRun *run,
                                        const ImgList *confirmed)
{
    const ImgBuild *builds[] = {img_ledger_latest(ledger), img_ledger_newest(ledger, run->key),
                                img_ledger_usable(ledger, run->key, run->checks),
                                img_ledger_passed(ledger, run->key, run->checks)};
    for (gsize i = 0; i < G_N_ELEMENTS(builds); i++) {
        if (builds[i] && !img_list_has(confirmed, builds[i]->id))
            return builds[i];
    }
    return NULL;
}

/* Whether the run's newest build may be one that <key> does not name. */
static gboolean may_lack_key_tag(const ImgRun *run, const ImgLedger *ledger)
{
    return run->needs_gpu || run->in_index || !img_ledger_digest(ledger, run->key);
}

gboolean img_survey_confirm(const ImgSurvey *survey, GError **error)
{
    const ImgLedger *ledger = survey->published->ledger;
    const char *key = survey->run->key;
    if (*key && !img_survey_trace(survey, key, key, error))
        return FALSE;
    g_autofree char *newest = img_tag_of_newest(key);
    if (*key && may_lack_key_tag(survey->run, ledger) &&
        !img_survey_trace(survey, newest, key, error))
        return FALSE;
    const ImgPromo *promo = img_ledger_last_promo(ledger, NULL);
    if (!img_survey_trace(survey, IMG_LATEST, promo ? promo->key : NULL, error))
        return FALSE;

    /* A retest may have moved <key> to a build whose new mark is not listed. */
    const ImgBuild *build = img_ledger_build_at(ledger, img_ledger_digest(ledger, key));
    g_autoptr(ImgList) confirmed = img_list_new();
    if (!build)
        build = find_unconfirmed(ledger, survey->run, confirmed);
    for (; build; build = find_unconfirmed(ledger, survey->run, confirmed)) {
        if (!img_survey_build(survey, build->id, error))
            return FALSE;
        img_list_add(confirmed, build->id);
    }
    return TRUE;
}

gboolean img_survey_confirm_run(ImgTask *task, ImgPublished *published, ImgRun *run, GError **error)
{
    gboolean needed_gpu = FALSE;
    do {
        needed_gpu = run->needs_gpu;
        if (!img_survey_confirm(&(ImgSurvey){task, published, run}, error))
            return FALSE;
        img_run_recall_gpu(run, published->ledger);
    } while (run->needs_gpu != needed_gpu);
    return TRUE;
}

gboolean img_survey_recent(const ImgSurvey *survey, GError **error)
{
    if (!img_survey_refresh(survey, error))
        return FALSE;
    g_autoptr(GPtrArray) builds = g_ptr_array_copy(survey->published->ledger->builds, NULL, NULL);
    img_foreach (const ImgBuild *, build, builds) {
        if (build_index < RECENT_LIMIT && !img_survey_build(survey, build->id, error))
            return FALSE;
    }
    return TRUE;
}

gboolean img_survey_list(const ImgSurvey *survey, GError **error)
{
    const ImgPublished *published = survey->published;
    g_autoptr(ImgList) tags = img_registry_tags(published->registry, survey->task,
                                                published->destination->repository, error);
    if (!tags)
        return FALSE;
    img_ledger_read(published->ledger, tags, published->destination->prefix);
    return TRUE;
}

gboolean img_survey_refresh(const ImgSurvey *survey, GError **error)
{
    if (!img_survey_list(survey, error))
        return FALSE;
    return img_survey_confirm(survey, error);
}

/* A repository that is not there yet may refuse to say so, so any failure means no. */
gboolean img_survey_names(ImgTask *task, const ImgPublished *published, const ImgRef *tag,
                          const char *digest)
{
    img_registry_note_own(published->registry, tag->repository);
    g_autofree char *now =
        img_registry_digest(published->registry, task, tag->repository, tag->tag, NULL);
    return img_text_is(now, digest);
}

gboolean img_survey_tags_follow(ImgTask *task, ImgPublished *published, const ImgList *tags)
{
    if (!img_ledger_digest(published->ledger, IMG_LATEST))
        img_survey_tag(&(ImgSurvey){task, published, NULL}, IMG_LATEST, NULL);
    img_list_each (tags, whole) {
        g_autoptr(ImgRef) tag = img_ref_parse(whole, NULL);
        if (!img_survey_names(task, published, tag,
                              img_ledger_digest(published->ledger, IMG_LATEST)))
            return FALSE;
    }
    return TRUE;
}
