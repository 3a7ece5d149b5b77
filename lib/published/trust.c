#include "published/trust.h"

#include "config/secret.h"
#include "evidence/verdict.h"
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
