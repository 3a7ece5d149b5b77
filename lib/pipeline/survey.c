#include "pipeline/survey.h"

#include "core/text.h"
#include "registry/registry.h"

enum { GUESSES = 2, CHAIN_LIMIT = 10 };

char *img_survey_tag(const ImgSurvey *survey, const char *tag, GError **error)
{
    ImgShelf *shelf = survey->shelf;
    g_autofree char *own = g_strdup(tag + strlen(shelf->prefix)); /* Learning may free @tag. */
    g_autoptr(GError) cause = NULL;
    char *digest =
        img_registry_digest(survey->registry, survey->task, shelf->repository, tag, &cause);
    /* Artifactory refuses what it lacks. */
    gboolean absent = img_error_is(cause, IMG_ERROR_NOT_FOUND) ||
                      (img_error_is(cause, IMG_ERROR_DENIED) && !img_json_has(shelf->tags, own));
    if (!digest && !absent)
        return img_pass_on_null(error, cause);
    img_shelf_learn(shelf, own, digest);
    return digest ? digest : g_strdup("");
}

static gboolean ask(const ImgSurvey *survey, const char *word, const char *build, const char *hash,
                    GError **error)
{
    g_autofree char *tag = img_shelf_tag(survey->shelf, word, build, hash);
    g_autofree char *digest = img_survey_tag(survey, tag, error);
    return digest != NULL;
}

/* A mark is never taken back, so one that is known needs no request. */
static gboolean ask_mark(const ImgSurvey *survey, const char *word, const char *build,
                         const char *hash, GError **error)
{
    g_autofree char *own = g_strjoin("-", word, build, hash, NULL);
    return img_json_has(survey->shelf->tags, own) || ask(survey, word, build, hash, error);
}

static gboolean ask_verdict(const ImgSurvey *survey, const char *build, const char *hash,
                            GError **error)
{
    if (!hash)
        return TRUE;
    if (!ask_mark(survey, "pass", build, hash, error) ||
        !ask_mark(survey, "fail", build, hash, error))
        return FALSE;
    if (img_json_has(json_object_get(img_shelf_build(survey->shelf, build), "pass"), hash))
        return TRUE;
    return ask_mark(survey, "checked", build, hash, error);
}

gboolean img_survey_build(const ImgSurvey *survey, const char *build, GError **error)
{
    if (!ask(survey, "build", build, NULL, error))
        return FALSE;
    if (!img_shelf_build(survey->shelf, build))
        return TRUE;
    return ask_mark(survey, "hold", build, NULL, error) &&
           ask_verdict(survey, build, survey->checks, error);
}

static json_t *read_labels(const ImgSurvey *survey, const char *digest)
{
    g_autoptr(json_t) image = img_registry_image(survey->registry, survey->task,
                                                 survey->shelf->repository, digest, NULL, NULL);
    return json_incref(json_object_get(image, "labels"));
}

/* A run that builds and promotes gives its promo the build's name. */
static gboolean ask_all_marks(const ImgSurvey *survey, const char *build, const json_t *labels,
                              GError **error)
{
    const char *hashes[] = {img_json_text(labels, "imgctl.checks"), survey->checks,
                            survey->gpu_checks};
    for (gsize i = 0; i < G_N_ELEMENTS(hashes); i++) {
        if (!img_text_matches("[0-9a-f]+", hashes[i]) ||
            (i > 0 && img_text_is(hashes[i], hashes[i - 1])))
            continue;
        if (!ask_verdict(survey, build, hashes[i], error) ||
            !ask_mark(survey, "promo", build, hashes[i], error))
            return FALSE;
    }
    return ask_mark(survey, "hold", build, NULL, error);
}

/* Adds @first if the list lacks it, and so on with the build that `latest` named before it. */
static gboolean discover(const ImgSurvey *survey, const char *first, GError **error)
{
    g_autofree char *build = g_strdup(first);
    for (int step = 0; step < CHAIN_LIMIT; step++) {
        if (!img_text_matches(IMG_SHELF_BUILD, build) || img_shelf_build(survey->shelf, build))
            return TRUE;
        if (!ask(survey, "build", build, NULL, error))
            return FALSE;
        const char *digest = img_shelf_known_digest(survey->shelf, "build", build);
        if (!digest)
            return TRUE;
        g_autoptr(json_t) labels = read_labels(survey, digest);
        if (!ask_all_marks(survey, build, labels, error))
            return FALSE;
        g_free(build);
        build = g_strdup(img_json_text(labels, "imgctl.follows"));
    }
    return TRUE;
}

static const char *find_known(const ImgShelf *shelf, const char *digest)
{
    img_json_each (shelf->builds, build) {
        const char *id = img_json_text(build, "build");
        if (img_text_is(img_shelf_known_digest(shelf, "build", id), digest))
            return id;
    }
    return NULL;
}

/* Asks for the digests of at most @limit builds, of @key if given, until one is @digest. */
static gboolean search(const ImgSurvey *survey, const char *digest, const char *key, guint limit,
                       GError **error)
{
    g_autoptr(json_t) builds = json_copy(survey->shelf->builds);
    img_json_each (builds, build) {
        const char *id = img_json_text(build, "build");
        if (limit == 0 || find_known(survey->shelf, digest))
            break;
        if ((key && !img_json_is(build, "key", key)) ||
            img_shelf_known_digest(survey->shelf, "build", id))
            continue;
        if (!ask(survey, "build", id, NULL, error))
            return FALSE;
        limit--;
    }
    return TRUE;
}

char *img_survey_identify(const ImgSurvey *survey, const char *digest, const char *likely_key,
                          GError **error)
{
    const ImgShelf *shelf = survey->shelf;
    if (likely_key && !search(survey, digest, likely_key, GUESSES, error))
        return NULL;
    if (!find_known(shelf, digest)) {
        g_autoptr(json_t) labels = read_labels(survey, digest);
        const char *key = img_json_text(labels, "imgctl.key");
        if (!discover(survey, img_json_text(labels, "imgctl.build"), error) ||
            !search(survey, digest, key, G_MAXUINT, error))
            return NULL;
    }
    return g_strdup(img_text_or(find_known(shelf, digest), ""));
}

static char *read_movable(const ImgSurvey *survey, const char *word, const char *likely_key,
                          GError **error)
{
    g_autofree char *tag = img_shelf_tag(survey->shelf, word, NULL, NULL);
    g_autofree char *digest = img_survey_tag(survey, tag, error);
    if (!digest || !*digest)
        return g_steal_pointer(&digest);
    return img_survey_identify(survey, digest, likely_key, error);
}

/* A build that a decision would rest on, and that is not among those @confirmed. */
static char *find_unconfirmed(const ImgSurvey *survey, const json_t *confirmed)
{
    const ImgShelf *shelf = survey->shelf;
    const json_t *builds[] = {img_shelf_latest(shelf), img_shelf_newest(shelf, survey->key),
                              img_shelf_usable(shelf, survey->key, survey->checks),
                              img_shelf_passed(shelf, survey->key, survey->checks)};
    for (gsize i = 0; i < G_N_ELEMENTS(builds); i++) {
        if (builds[i] && !img_json_has(confirmed, img_json_text(builds[i], "build")))
            return g_strdup(img_json_text(builds[i], "build"));
    }
    return NULL;
}

gboolean img_survey_confirm(const ImgSurvey *survey, GError **error)
{
    g_autofree char *of_key =
        survey->key ? read_movable(survey, survey->key, survey->key, error) : g_strdup("");
    if (!of_key)
        return FALSE;
    g_autofree char *promoted =
        g_strdup(img_json_text(json_array_get(survey->shelf->promos, 0), "key"));
    g_autofree char *of_latest = read_movable(survey, "latest", promoted, error);
    if (!of_latest)
        return FALSE;
    g_autoptr(json_t) confirmed = json_array();
    /* A retest may have moved <key> to a build whose new mark is not listed. */
    g_autofree char *build = *of_key ? g_strdup(of_key) : find_unconfirmed(survey, confirmed);
    while (build) {
        if (!img_survey_build(survey, build, error))
            return FALSE;
        img_json_add(confirmed, build);
        g_free(build);
        build = find_unconfirmed(survey, confirmed);
    }
    return TRUE;
}

gboolean img_survey_list(const ImgSurvey *survey, GError **error)
{
    g_autoptr(json_t) tags =
        img_registry_tags(survey->registry, survey->task, survey->shelf->repository, error);
    if (!tags)
        return FALSE;
    img_shelf_read(survey->shelf, tags);
    return TRUE;
}

gboolean img_survey_refresh(const ImgSurvey *survey, GError **error)
{
    return img_survey_list(survey, error) && img_survey_confirm(survey, error);
}
