#include "registry/registry.h"

#include "core/digest.h"
#include "core/text.h"
#include "http/retry.h"
#include "http/url.h"
#include "oci/ref.h"
#include "registry/auth.h"

#define ACCEPT                                                                                     \
    "Accept: " IMG_TYPE_OCI_INDEX ", " IMG_TYPE_OCI_MANIFEST ", " IMG_TYPE_DOCKER_LIST             \
    ", " IMG_TYPE_DOCKER_MANIFEST

enum { PAGE_LIMIT = 32 << 20, PAGES_LIMIT = 20000 };

/* A whole body, asked for again if it breaks off. Sets @next to the following page, if wanted. */
static GBytes *fetch(ImgRegistry *registry, ImgTask *task, const ImgCall *call, gsize limit,
                     char **next, GError **error)
{
    g_autoptr(GError) cause = NULL;
    ImgRetry retry = {0};
    do {
        g_autoptr(ImgResponse) response = img_registry_call(registry, task, call, &cause);
        GBytes *body = response ? img_response_body(response, limit, &cause) : NULL;
        if (body && next) {
            g_autofree char *link = img_url_next_link(img_response_header(response, "link"));
            *next = img_url_resolve(img_response_url(response), link);
            if (link && !*next) {
                g_bytes_unref(body);
                return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                                     "%s: the link to the next page of its listing is malformed",
                                     call->repository);
            }
        }
        if (body)
            return body;
    } while (img_retry_again(&retry, task, &cause));
    return img_pass_on_null(error, cause);
}

/* Joins the arrays named @member on all pages of a listing. */
static json_t *fetch_pages(ImgRegistry *registry, ImgTask *task, const char *repository,
                           const char *path, const char *member, guint *pages, GError **error)
{
    g_autoptr(json_t) items = json_array();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (ImgCall call = {repository, .path = path};; call.path = NULL) {
        ++*pages;
        char *next = NULL;
        g_autoptr(GError) cause = NULL;
        g_autoptr(GBytes) body = fetch(registry, task, &call, PAGE_LIMIT, &next, &cause);
        if (!body) {
            if (!call.path && img_error_is(cause, IMG_ERROR_NOT_FOUND))
                cause->code = IMG_ERROR_UNAVAILABLE; /* A lost page is not a missing repository. */
            return img_pass_on_null(error, cause);
        }
        if (next && (!g_hash_table_add(seen, next) || g_hash_table_size(seen) > PAGES_LIMIT))
            return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                                 "%s: the pages of its listing run in a loop", repository);
        g_autoptr(json_t) page = img_json_parse(body, repository, IMG_ERROR_UNAVAILABLE, error);
        if (!page)
            return NULL;
        json_array_extend(items, json_object_get(page, member));
        if (!next)
            return g_steal_pointer(&items);
        call.request.url = next;
    }
}

ImgList *img_registry_tags(ImgRegistry *registry, ImgTask *task, const char *repository,
                           GError **error)
{
    guint pages = 0;
    return img_registry_tags_counted(registry, task, repository, &pages, error);
}

ImgList *img_registry_tags_counted(ImgRegistry *registry, ImgTask *task, const char *repository,
                                   guint *pages, GError **error)
{
    *pages = 0;
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) listed =
        fetch_pages(registry, task, repository, "tags/list?n=1000", "tags", pages, &cause);
    if (!listed && !img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return img_pass_on_null(error, cause);
    g_autoptr(ImgMap) unique = img_map_new();
    img_json_each (listed, tag) {
        /* Nexus lists nulls, and Artifactory digests. */
        if (img_text_matches(IMG_TAG_PATTERN, json_string_value(tag)))
            img_map_set(unique, json_string_value(tag), "");
    }
    return img_map_keys(unique);
}

GPtrArray *img_registry_referrers(ImgRegistry *registry, ImgTask *task, const char *repository,
                                  const char *digest, GError **error)
{
    g_autofree char *path = g_strconcat("referrers/", digest, NULL);
    guint pages = 0;
    g_autoptr(json_t) listed =
        fetch_pages(registry, task, repository, path, "manifests", &pages, error);
    if (!listed)
        return NULL;
    GPtrArray *referrers = img_descriptors_read(listed);
    g_autoptr(GPtrArray) noted = img_registry_noted_referrers(registry, repository, digest);
    img_foreach (const ImgDescriptor *, referrer, noted) {
        if (!img_descriptors_find(referrers, referrer->digest))
            g_ptr_array_add(referrers, img_descriptor_ref(referrer));
    }
    return referrers;
}

char *img_registry_digest(ImgRegistry *registry, ImgTask *task, const char *repository,
                          const char *version, GError **error)
{
    gboolean is_index = FALSE;
    return img_registry_head(registry, task, repository, version, &is_index, error);
}

char *img_registry_head(ImgRegistry *registry, ImgTask *task, const char *repository,
                        const char *version, gboolean *may_be_index, GError **error)
{
    g_autofree char *path = g_strconcat("manifests/", version, NULL);
    ImgCall call = {repository, path, .request = {.method = "HEAD", .headers = {ACCEPT}}};
    g_autoptr(ImgResponse) response = img_registry_call(registry, task, &call, error);
    if (!response)
        return NULL;
    const char *type = img_text_or(img_response_header(response, "content-type"), "");
    *may_be_index = !g_str_has_prefix(type, IMG_TYPE_OCI_MANIFEST) &&
                    !g_str_has_prefix(type, IMG_TYPE_DOCKER_MANIFEST);
    const char *digest = img_response_header(response, "docker-content-digest");
    if (img_digest_is_valid(digest))
        return g_strdup(digest);
    g_autoptr(ImgManifest) manifest =
        img_registry_manifest(registry, task, repository, version, error);
    return manifest ? g_strdup(manifest->digest) : NULL;
}

ImgManifest *img_registry_manifest(ImgRegistry *registry, ImgTask *task, const char *repository,
                                   const char *version, GError **error)
{
    g_autofree char *path = g_strconcat("manifests/", version, NULL);
    ImgCall call = {repository, path, .request = {.headers = {ACCEPT}}};
    g_autoptr(GBytes) body = fetch(registry, task, &call, IMG_MANIFEST_LIMIT, NULL, error);
    if (!body)
        return NULL;
    g_autoptr(ImgManifest) manifest = img_manifest_new(body, error);
    if (!manifest)
        g_prefix_error(error, "%s %s: ", repository, version);
    else if (img_digest_is_valid(version) && !img_text_is(version, manifest->digest))
        return img_fail_null(error, IMG_ERROR_FAILED, "%s: asked for %s and got %s", repository,
                             version, manifest->digest);
    return g_steal_pointer(&manifest);
}

gboolean img_registry_put_manifest(ImgRegistry *registry, ImgTask *task, const char *repository,
                                   const char *version, const ImgManifest *manifest,
                                   gboolean *indexed, GError **error)
{
    g_autofree char *path = g_strconcat("manifests/", version, NULL);
    g_autofree char *type = g_strconcat("Content-Type: ", manifest->media_type, NULL);
    ImgCall call = {repository, path, "pull,push",
                    .request = {.method = "PUT", .headers = {type}, .body = manifest->bytes}};
    g_autoptr(ImgResponse) response = img_registry_call(registry, task, &call, error);
    if (!response)
        return FALSE;
    const char *stored = img_response_header(response, "docker-content-digest");
    if (img_digest_is_valid(stored) && !img_text_is(stored, manifest->digest))
        return img_fail(error, IMG_ERROR_FAILED, "%s: sent %s, but it stored %s", repository,
                        manifest->digest, stored);
    if (indexed)
        *indexed = img_response_header(response, "oci-subject") != NULL;
    return TRUE;
}

ImgManifest *img_registry_kept_manifest(ImgRegistry *registry, ImgTask *task,
                                        const char *repository, const char *digest, GError **error)
{
    ImgManifest *manifest = img_registry_recall(registry, digest);
    if (!manifest)
        manifest = img_registry_manifest(registry, task, repository, digest, error);
    if (manifest)
        img_registry_put_aside(registry, manifest);
    return manifest;
}

gboolean img_registry_tag(ImgRegistry *registry, ImgTask *task, const char *repository,
                          const char *digest, const char *tag, gboolean movable, GError **error)
{
    g_autoptr(ImgManifest) manifest =
        img_registry_kept_manifest(registry, task, repository, digest, error);
    if (!manifest)
        return FALSE;
    if (!img_registry_put_manifest(registry, task, repository, tag, manifest, NULL, error))
        return FALSE;
    if (movable)
        return TRUE;
    g_autofree char *stored = img_registry_digest(registry, task, repository, tag, NULL);
    if (!img_text_is(stored, digest))
        return img_fail(error, IMG_ERROR_UNAVAILABLE,
                        "%s: it accepted the tag %s, but does not show it", repository, tag);
    return TRUE;
}

/* What is gone already counts as deleted. */
static gboolean delete_version(ImgRegistry *registry, ImgTask *task, const char *repository,
                               const char *version, int *refusal, GError **error)
{
    g_autofree char *path = g_strconcat("manifests/", version, NULL);
    ImgCall call = {repository, path, IMG_AUTH_DELETE, .request = {.method = "DELETE"},
                    .refusal = refusal};
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgResponse) response = img_registry_call(registry, task, &call, &cause);
    if (!response && !img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return img_pass_on(error, cause);
    return TRUE;
}

static gboolean delete_tags_first(ImgRegistry *registry, ImgTask *task, const char *repository,
                                  const char *digest, const ImgList *tags, int *refusal,
                                  GError **error)
{
    img_list_each (tags, tag) {
        if (!delete_version(registry, task, repository, tag, refusal, error))
            return FALSE;
    }
    return delete_version(registry, task, repository, digest, refusal, error);
}

gboolean img_registry_delete(ImgRegistry *registry, ImgTask *task, const char *repository,
                             const char *digest, const ImgList *tags, GError **error)
{
    int refusal = 0;
    g_autoptr(GError) cause = NULL;
    if (delete_version(registry, task, repository, digest, &refusal, &cause))
        return TRUE;
    if (refusal == 400) {
        g_clear_error(&cause);
        if (delete_tags_first(registry, task, repository, digest, tags, &refusal, &cause))
            return TRUE;
    }
    if (img_task_check(task, NULL) && (refusal == 400 || refusal == 405 || refusal == 501))
        img_error_append(&cause,
                         "; this registry does not allow deleting through its API: turn that "
                         "on, or, as with GHCR and Docker Hub, use its own clean-up rules");
    return img_pass_on(error, cause);
}

GBytes *img_registry_blob(ImgRegistry *registry, ImgTask *task, const char *repository,
                          const char *digest, gsize limit, GError **error)
{
    g_autofree char *path = g_strconcat("blobs/", digest, NULL);
    g_autoptr(GBytes) body =
        fetch(registry, task, &(ImgCall){repository, .path = path}, limit, NULL, error);
    if (!body)
        return NULL;
    g_autofree char *actual = img_digest_of_bytes(body);
    if (!img_text_is(actual, digest))
        return img_fail_null(error, IMG_ERROR_FAILED, "%s: asked for %s and got %s", repository,
                             digest, actual);
    return g_steal_pointer(&body);
}

gint64 img_registry_blob_size(ImgRegistry *registry, ImgTask *task, const char *repository,
                              const char *digest, GError **error)
{
    g_autofree char *path = g_strconcat("blobs/", digest, NULL);
    g_autoptr(ImgResponse) response = img_registry_call(
        registry, task, &(ImgCall){repository, path, .request = {.method = "HEAD"}}, error);
    guint64 size = 0;
    if (!response)
        return -1;
    if (g_ascii_string_to_unsigned(img_text_or(img_response_header(response, "content-length"), ""),
                                   10, 0, G_MAXINT64, &size, NULL))
        return (gint64)size;
    g_set_error(error, IMG_ERROR, IMG_ERROR_UNAVAILABLE, "%s: it gives no size for %s", repository,
                digest);
    return -1;
}
