#include "published/trust.h"

#include "config/secret.h"
#include "core/text.h"
#include "evidence/verdict.h"
#include "published/published.h"
#include "registry/image.h"
#include "registry/registry.h"

void img_trust_clear(ImgTrust *trust)
{
    g_free(trust->digest);
    img_attestations_clear(&trust->attestations);
}

static ImgKey *load_key(const char *file, GError **error)
{
    g_autoptr(GBytes) pem = img_secret_read(&(ImgSecret){.file = (char *)file}, NULL, error);
    ImgKey *key = pem ? img_key_read_public(pem, error) : NULL;
    if (!key)
        g_prefix_error(error, "cannot read the key %s: ", file);
    return key;
}

/* The manifest is fetched and hashed: what a registry says of a tag's digest proves nothing. */
static char *find_digest(ImgRegistry *registry, ImgTask *task, const ImgRef *image,
                         const ImgPlatform *platform, GError **error)
{
    const char *version = img_ref_version(image);
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgManifest) manifest =
        img_registry_manifest(registry, task, image->repository, version, &cause);
    if (img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s has no image '%s'", image->repository,
                             version);
    if (!manifest)
        return img_pass_on_null(error, cause);
    if (!platform)
        return g_strdup(manifest->digest);
    g_autoptr(ImgRemoteImage) own =
        img_registry_image(registry, task, image->repository, manifest->digest, platform, error);
    return own ? g_strdup(own->manifest) : NULL;
}

static const char *explain(const ImgAttestations *attestations)
{
    if (attestations->of_other_images > 0)
        return "; what is attached to it was signed for another image";
    if (attestations->of_other_keys > 0)
        return "; what is attached to it was signed with another key, or has been changed";
    return "";
}

static gboolean judge(const char *ref, const ImgAttestations *attestations, GError **error)
{
    const json_t *verdict = attestations->documents[IMG_EVIDENCE_VERDICT];
    if (!attestations->documents[IMG_EVIDENCE_SIGNATURE])
        return img_fail(error, IMG_ERROR_FAILED, "%s is not signed with this key%s", ref,
                        explain(attestations));
    if (!verdict)
        return img_fail(error, IMG_ERROR_FAILED, "%s is signed, but has no signed verdict%s", ref,
                        explain(attestations));
    if (!img_verdict_is_pass(img_json_text(verdict, "verdict")))
        return img_fail(error, IMG_ERROR_FAILED, "%s is signed, but has failed its checks since",
                        ref);
    return TRUE;
}

gboolean img_trust_check(ImgRegistry *registry, ImgTask *task, const ImgRef *image,
                         const ImgPlatform *platform, const char *key_file, ImgTrust *trust,
                         GError **error)
{
    g_autoptr(ImgKey) key = load_key(key_file, error);
    if (!key)
        return FALSE;
    trust->digest = find_digest(registry, task, image, platform, error);
    if (!trust->digest)
        return FALSE;
    ImgSubject subject = {registry, task, image->repository, trust->digest};
    if (!img_attestations_read(&subject, key, &trust->attestations, error))
        return FALSE;
    g_autofree char *ref = img_ref_format(image->repository, trust->digest);
    return judge(ref, &trust->attestations, error);
}

typedef struct {
    ImgRegistry *registry;
    ImgTask *task;
    ImgDestination destination;
    const char *build, *digest;
} Place;

/* Sets *@names to whether @tag names the image. */
static gboolean ask_tag(const Place *place, const char *tag, gboolean *names, GError **error)
{
    g_autofree char *digest = NULL;
    if (!img_published_ask(place->registry, place->task, &place->destination, tag, &digest, error))
        return FALSE;
    *names |= img_text_is(digest, place->digest);
    return TRUE;
}

static gboolean ask_mark(const Place *place, ImgMarkKind kind, gboolean *names, GError **error)
{
    g_autofree char *tag = img_mark_format(kind, place->build, NULL);
    return ask_tag(place, tag, names, error);
}

/* The same as ask_tag(), but an index that holds the image counts too. */
static gboolean ask_index(const Place *place, const char *tag, gboolean *names, GError **error)
{
    const ImgDestination *destination = &place->destination;
    g_autofree char *whole = g_strconcat(destination->prefix, tag, NULL);
    g_autoptr(GError) cause = NULL;
    gboolean may_be_index = FALSE;
    g_autofree char *digest = img_registry_head(
        place->registry, place->task, destination->repository, whole, &may_be_index, &cause);
    if (!digest)
        return img_error_may_be_absence(cause) || img_pass_on(error, cause);
    *names |= img_text_is(digest, place->digest);
    if (*names || !may_be_index)
        return TRUE;
    g_autoptr(ImgManifest) index = img_registry_kept_manifest(
        place->registry, place->task, destination->repository, digest, error);
    img_foreach (const ImgDescriptor *, child, index ? index->children : NULL)
        *names |= img_text_is(child->digest, place->digest);
    return index != NULL;
}

/* A list may be old, so the promo that its own run would have written is asked for by name. */
static gboolean ask_promoted(const Place *place, const char *checks, gboolean *is_promoted,
                             GError **error)
{
    g_autofree char *own = img_mark_format(IMG_MARK_PROMO, place->build, checks);
    if (!ask_index(place, IMG_LATEST, is_promoted, error))
        return FALSE;
    if (!*is_promoted && !ask_tag(place, own, is_promoted, error))
        return FALSE;
    if (*is_promoted)
        return TRUE;
    g_autoptr(ImgList) tags =
        img_registry_tags(place->registry, place->task, place->destination.repository, error);
    if (!tags)
        return FALSE;
    g_autoptr(ImgLedger) ledger = img_ledger_new();
    img_ledger_read(ledger, tags, place->destination.prefix);
    img_foreach (const ImgPromo *, promo, ledger->promos) {
        gboolean may_name_it = g_str_has_prefix(place->build, promo->key) ||
                               strcmp(promo->stamp, place->build + IMG_KEY_LENGTH + 1) >= 0;
        if (!*is_promoted && may_name_it && !ask_index(place, promo->tag, is_promoted, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean check_marks(const Place *place, const char *checks, const ImgAllowances *allowed,
                            GError **error)
{
    gboolean is_here = FALSE, is_held = FALSE, is_orphan = FALSE, is_promoted = FALSE;
    if (!ask_mark(place, IMG_MARK_BUILD, &is_here, error))
        return FALSE;
    if (!is_here)
        return TRUE;
    if (!allowed->held && (!ask_mark(place, IMG_MARK_HOLD, &is_held, error) ||
                           !ask_mark(place, IMG_MARK_ORPHAN, &is_orphan, error)))
        return FALSE;
    if (is_held || is_orphan)
        return img_fail(error, IMG_ERROR_FAILED,
                        "the build %s is signed, but %s; --allow-held accepts it", place->build,
                        is_held ? "a rollback holds it" : "its parent's build was rolled back");
    if (allowed->unpromoted)
        return TRUE;
    if (!ask_promoted(place, checks, &is_promoted, error))
        return FALSE;
    if (!is_promoted)
        return img_fail(error, IMG_ERROR_FAILED,
                        "the build %s is signed, but was never promoted, as one from a pull "
                        "request is not; --allow-unpromoted accepts it",
                        place->build);
    return TRUE;
}

/* The name that @image is asked for by: that in a tag of a shared repository, or else the
 * repository's. NULL if neither has the form of a name. */
static char *find_claimed_name(const ImgRef *image)
{
    g_auto(GStrv) shared = img_text_capture(
        "(.+?-linux-.+?)-(latest|([a-z]+-)?[0-9a-f]{16}(-[0-9]{8}T.*)?)", image->tag);
    const char *last = strrchr(image->repository, '/') + 1;
    if (shared)
        return g_strdup(shared[0]);
    return img_catalog_is_bare_name(last) ? g_strdup(last) : NULL;
}

static gboolean is_own_tag(const ImgCatalog *catalog, const char *name, const ImgRef *image)
{
    img_list_each (img_catalog_tags(catalog, name), whole) {
        g_autoptr(ImgRef) tag = img_ref_parse(whole, NULL);
        if (img_text_is(tag->repository, image->repository) &&
            (!image->tag || img_text_is(tag->tag, image->tag)))
            return TRUE;
    }
    return FALSE;
}

gboolean img_admission_check(ImgRegistry *registry, ImgTask *task, const ImgCatalog *catalog,
                             const ImgRef *image, const ImgTrust *trust,
                             const ImgAllowances *allowed, GError **error)
{
    const json_t *verdict = trust->attestations.documents[IMG_EVIDENCE_VERDICT];
    const char *name = img_json_text(verdict, "name"), *build = img_json_text(verdict, "build");
    const char *checks = img_json_text(verdict, "checks_hash");
    if (!name || !img_tag_is_build(build) || !img_tag_is_hash(checks))
        return img_fail(error, IMG_ERROR_FAILED, "its signed verdict names no build");
    g_autofree char *claimed = find_claimed_name(image);
    if (claimed && !img_text_is(claimed, name) && !allowed->renamed &&
        !is_own_tag(catalog, name, image))
        return img_fail(error, IMG_ERROR_FAILED,
                        "it is signed as %s, and not as %s; --allow-renamed accepts it", name,
                        claimed);

    /* Its tags have its name before them if the repository is shared. */
    g_autofree char *shared = g_strconcat(name, "-", NULL);
    Place place = {registry, task, {image->repository, .prefix = ""}, build, trust->digest};
    if (!check_marks(&place, checks, allowed, error))
        return FALSE;
    place.destination.prefix = shared;
    gboolean fits_a_tag = strlen(shared) + strlen("build-") + strlen(build) < IMG_TAG_LIMIT;
    return !fits_a_tag || check_marks(&place, checks, allowed, error);
}
