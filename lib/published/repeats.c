#include "published/repeats.h"

#include "core/json.h"
#include "core/text.h"
#include "evidence/attestations.h"
#include "ledger/labels.h"
#include "registry/image.h"
#include "verify/packages.h"

/* Sets *@image, unless it is gone or lacks @platform, which may be NULL. */
static gboolean read_image(ImgTask *task, const ImgPublished *published, const char *digest,
                           const ImgPlatform *platform, ImgRemoteImage **image, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (digest)
        *image = img_published_image(published, task, digest, platform, &cause);
    if (cause && !img_error_may_be_absence(cause) && !img_error_is(cause, IMG_ERROR_INVALID))
        return img_pass_on(error, cause);
    return TRUE;
}

static ImgMap *map_versions(const GPtrArray *packages)
{
    g_autoptr(GPtrArray) changes = img_packages_diff(NULL, packages);
    ImgMap *versions = img_map_new();
    img_foreach (const ImgPackageChange *, change, changes) {
        g_autofree char *name = g_strconcat(change->kind, " ", change->name, NULL);
        img_map_set(versions, name, change->after);
    }
    return versions;
}

gboolean img_repeats_read(ImgTask *task, const ImgPublished *published, const char *digest,
                          const ImgPlatform *platform, ImgIngredients **ingredients, GError **error)
{
    g_autoptr(ImgRemoteImage) image = NULL;
    if (!read_image(task, published, digest, platform, &image, error))
        return FALSE;
    g_autoptr(ImgMap) inputs =
        img_json_text_to_map(img_remote_image_label(image, IMG_LABEL_INPUTS));
    if (!image || !inputs)
        return TRUE;
    ImgSubject subject = {published->registry, task, published->destination->repository,
                          image->manifest};
    g_autoptr(GPtrArray) packages = NULL;
    if (!img_attestations_read_packages(&subject, &packages, error))
        return FALSE;
    *ingredients = g_new(ImgIngredients, 1);
    **ingredients =
        (ImgIngredients){g_steal_pointer(&inputs), packages ? map_versions(packages) : NULL};
    return TRUE;
}

typedef struct {
    ImgTask *task;
    const ImgPublished *published;
    const ImgPlatform *platform;
    const ImgBuild *build;
    char **words;
} Search;

static gboolean ask(const Search *search, const char *tag, char **digest, GError **error)
{
    const ImgPublished *published = search->published;
    *digest = g_strdup(img_ledger_digest(published->ledger, tag));
    return *digest || img_published_ask(published->registry, search->task, published->destination,
                                        tag, digest, error);
}

/* Sets *@id to the build at @digest, if a rollback of its own image holds that. */
static gboolean find_held(const Search *search, const char *digest, char **id, GError **error)
{
    g_autoptr(ImgRemoteImage) image = NULL;
    if (!read_image(search->task, search->published, digest, NULL, &image, error))
        return FALSE;
    const char *build = img_remote_image_label(image, IMG_LABEL_BUILD);
    if (!img_tag_is_build(build))
        return TRUE;
    g_autofree char *tag = img_mark_format(IMG_MARK_HOLD, build, NULL), *hold = NULL;
    if (!ask(search, tag, &hold, error))
        return FALSE;
    *id = hold ? g_strdup(build) : NULL;
    return TRUE;
}

/* Looks at the step of `latest` from the promo @left to the promo @next. An old list may lack the
 * newest rollback's, so with NULL the step is to what `latest` names. */
static gboolean look_at_step(const Search *search, const ImgPromo *left, const ImgPromo *next,
                             GError **error)
{
    const char *latest = img_ledger_digest(search->published->ledger, IMG_LATEST);
    g_autofree char *from = NULL, *to = NULL, *id = NULL;
    if (!ask(search, left->tag, &from, error) ||
        !ask(search, next ? next->tag : IMG_LATEST, &to, error))
        return FALSE;
    if (!img_text_is(from, to) && !find_held(search, from, &id, error))
        return FALSE;
    g_autoptr(ImgRemoteImage) image = NULL;
    if (id &&
        !read_image(search->task, search->published, search->build->digest, NULL, &image, error))
        return FALSE;
    gboolean was_asked_for =
        img_text_is(img_remote_image_label(image, IMG_LABEL_REBUILT), "true") &&
        strcmp(search->build->stamp, (next ? next : left)->stamp) > 0;
    if (!id || was_asked_for)
        return TRUE;

    g_autoptr(ImgIngredients) held = NULL, target = NULL, given = NULL, own = NULL;
    const char *digests[] = {from, to, img_text_is(latest, to) ? NULL : latest,
                             search->build->digest};
    ImgIngredients **places[] = {&held, &target, &given, &own};
    for (gsize i = 0; i < G_N_ELEMENTS(digests); i++) {
        if (!img_repeats_read(search->task, search->published, digests[i], search->platform,
                              places[i], error))
            return FALSE;
    }
    g_autoptr(ImgList) suspects =
        held && target && own ? img_ingredients_find_suspects(held, target, given, own) : NULL;
    if (img_count(suspects) == 0)
        return TRUE;
    g_autofree char *joined = img_ingredients_join_suspects(suspects);
    *search->words = g_strdup_printf("what the rollback of %s left behind (%s)", id, joined);
    return TRUE;
}

gboolean img_repeats_find(ImgTask *task, const ImgPublished *published, const ImgRun *run,
                          const ImgBuild *build, char **words, GError **error)
{
    const ImgLedger *ledger = published->ledger;
    const ImgPromo *own = img_ledger_last_promo(ledger, build->key);
    if (!run->platform || !img_text_is(build->key, run->key) ||
        build == img_ledger_latest(ledger) || (own && strcmp(own->stamp, build->stamp) >= 0))
        return TRUE;

    Search search = {task, published, run->platform, build, words};
    img_foreach (const ImgPromo *, left, ledger->promos) {
        const ImgPromo *next = left_index > 0 ? ledger->promos->pdata[left_index - 1] : NULL;
        if (!*words && (!next || !next->checks) && !look_at_step(&search, left, next, error))
            return FALSE;
    }
    return TRUE;
}
