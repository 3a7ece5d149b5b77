#include "sync/attached.h"

#include "core/digest.h"
#include "core/text.h"
#include "oci/referrer.h"
#include "registry/registry.h"
#include "sync/store.h"
#include "task/parallel.h"

#include <stdatomic.h>

enum { FILE_LIMIT = 64 << 20, ROUND_LIMIT = 10 };

ImgAttachment *img_attachment_new(const char *type, GBytes *content, ImgMap *annotations)
{
    return img_new(ImgAttachment, type, content, annotations, NULL);
}

void img_attachment_free(ImgAttachment *attachment)
{
    g_bytes_unref(attachment->content);
    img_map_free(attachment->annotations);
    g_free(attachment->label);
    g_free(attachment);
}

static GPtrArray *list_by_tag(const ImgSubject *subject, GError **error)
{
    g_autofree char *tag = img_referrers_tag(subject->digest);
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgManifest) index =
        img_registry_manifest(subject->registry, subject->task, subject->repository, tag, &cause);
    if (cause && !img_error_may_be_absence(cause))
        return img_pass_on_null(error, cause);
    return index && index->children ? g_ptr_array_ref(index->children) : g_ptr_array_new();
}

GPtrArray *img_attached_list(const ImgSubject *subject, GError **error)
{
    if (img_registry_lacks_referrers(subject->registry, subject->repository))
        return list_by_tag(subject, error);
    g_autoptr(GError) cause = NULL;
    GPtrArray *listed = img_registry_referrers(subject->registry, subject->task,
                                               subject->repository, subject->digest, &cause);
    if (listed)
        return listed;
    if (!img_referrers_are_unsupported(cause))
        return img_pass_on_null(error, cause);
    if (img_error_is(cause, IMG_ERROR_NOT_FOUND))
        img_registry_note_no_referrers(subject->registry, subject->repository);
    return list_by_tag(subject, error);
}

static gboolean has_tag(const ImgList *tags, const ImgDescriptor *referrer)
{
    img_list_each (tags, tag) {
        if (img_referrer_is_tagged(tag, referrer->digest))
            return TRUE;
    }
    return FALSE;
}

static gboolean has_entry(const GPtrArray *referrers, const char *tag)
{
    img_foreach (const ImgDescriptor *, referrer, referrers) {
        if (img_referrer_is_tagged(tag, referrer->digest))
            return TRUE;
    }
    return FALSE;
}

/* Those of @listed whose manifests are there. One that has a tag, or that this run has stored, is
 * not asked for. */
static GPtrArray *keep_present(const ImgSubject *subject, const GPtrArray *listed,
                               const ImgList *tags, GError **error)
{
    g_autoptr(GPtrArray) noted =
        img_registry_noted_referrers(subject->registry, subject->repository, subject->digest);
    g_autoptr(GPtrArray) present = img_array_new(img_descriptor_unref);
    img_foreach (const ImgDescriptor *, referrer, listed) {
        if (!img_digest_is_valid(referrer->digest))
            continue;
        g_autoptr(GError) cause = NULL;
        if (!has_tag(tags, referrer) && !img_descriptors_find(noted, referrer->digest))
            g_free(img_registry_digest(subject->registry, subject->task, subject->repository,
                                       referrer->digest, &cause));
        if (!cause)
            g_ptr_array_add(present, img_descriptor_ref(referrer));
        else if (!img_error_may_be_absence(cause))
            return img_pass_on_null(error, cause);
    }
    return g_steal_pointer(&present);
}

/* Adds to @referrers those that one of @tags names, and that it lacks. */
static gboolean add_tagged(const ImgSubject *subject, const ImgList *tags, GPtrArray *referrers,
                           GError **error)
{
    g_autofree char *prefix = img_referrers_tag(subject->digest);
    img_list_each (tags, tag) {
        g_autofree char *label = g_str_has_prefix(tag, prefix) ? img_referrer_label(tag) : NULL;
        if (!label || has_entry(referrers, tag))
            continue;
        g_autoptr(GError) cause = NULL;
        g_autoptr(ImgManifest) manifest = img_registry_manifest(subject->registry, subject->task,
                                                                subject->repository, tag, &cause);
        if (img_error_is(cause, IMG_ERROR_UNAVAILABLE))
            return img_pass_on(error, cause);
        if (manifest && img_count(manifest->layers) > 0 &&
            img_referrer_is_tagged(tag, manifest->digest))
            g_ptr_array_add(referrers, img_referrer_describe(manifest));
    }
    return TRUE;
}

GPtrArray *img_attached_survey(const ImgSubject *subject, const ImgList *tags,
                               gboolean *has_unlisted, GError **error)
{
    g_autoptr(GPtrArray) listed = img_attached_list(subject, error);
    if (!listed)
        return NULL;
    g_autoptr(GPtrArray) referrers = keep_present(subject, listed, tags, error);
    if (!referrers)
        return NULL;
    guint entries = referrers->len;
    if (!add_tagged(subject, tags, referrers, error))
        return NULL;
    /* Where the registry keeps the list, it is only slow. */
    if (has_unlisted)
        *has_unlisted = referrers->len > entries &&
                        img_registry_lacks_referrers(subject->registry, subject->repository);
    return g_steal_pointer(&referrers);
}

typedef struct {
    const ImgSubject *subject;
    ImgStore *store;
    const ImgManifest *image;
    const GPtrArray *attachments;
    GPtrArray *stored;     /* Of ImgDescriptor: one for each attachment. */
    atomic_bool unindexed; /* The registry has not listed one of them as a referrer. */
} Upload;

typedef struct {
    ImgTask *task;
    GBytes *content;
    const ImgDescriptor *descriptor;
} Source;

static ImgBlob *open_source(void *data, G_GNUC_UNUSED GError **error)
{
    const Source *source = data;
    return img_blob_from_bytes(source->task, source->content, source->descriptor);
}

static ImgDescriptor *put_blob(ImgStore *store, ImgTask *task, const char *type, GBytes *content,
                               GError **error)
{
    g_autofree char *digest = img_digest_of_bytes(content);
    g_autoptr(ImgDescriptor) descriptor =
        img_descriptor_new(type, digest, (gint64)g_bytes_get_size(content), NULL);
    if (!store->type->put_blob(store, task, descriptor, NULL, open_source,
                               &(Source){task, content, descriptor}, error))
        return NULL;
    return g_steal_pointer(&descriptor);
}

ImgDescriptor *img_attached_put_blob(const ImgSubject *subject, const char *type, GBytes *content,
                                     GError **error)
{
    g_autoptr(ImgStore) store = img_store_in_registry(subject->registry, subject->repository);
    return put_blob(store, subject->task, type, content, error);
}

static gboolean upload_one(gsize index, void *data, GError **error)
{
    Upload *upload = data;
    const ImgSubject *subject = upload->subject;
    const ImgAttachment *attachment = upload->attachments->pdata[index];
    g_autoptr(ImgDescriptor) file =
        put_blob(upload->store, subject->task, attachment->type, attachment->content, error);
    if (!file)
        return FALSE;
    g_autoptr(ImgManifest) manifest =
        img_referrer_new(upload->image, file, attachment->annotations, error);
    gboolean indexed = FALSE;
    if (!manifest ||
        !img_registry_put_manifest(subject->registry, subject->task, subject->repository,
                                   manifest->digest, manifest, &indexed, error))
        return FALSE;
    if (!indexed)
        upload->unindexed = TRUE;
    ImgDescriptor *stored = upload->stored->pdata[index] = img_referrer_describe(manifest);
    img_registry_note_referrer(subject->registry, subject->repository, subject->digest, stored);
    /* A registry's rules for tags may refuse this one, and the referrer serves without it. */
    g_autofree char *tag = img_referrer_tag(subject->digest, attachment->label, manifest->digest);
    img_registry_put_manifest(subject->registry, subject->task, subject->repository, tag, manifest,
                              NULL, NULL);
    return TRUE;
}

/* Makes the index hold @added and the referrers that @tags name, and none that is gone. Sets
 * *@was_right if it did already. */
static gboolean correct_index(const ImgSubject *subject, const GPtrArray *added,
                              const ImgList *tags, gboolean *was_right, GError **error)
{
    g_autoptr(GPtrArray) listed = list_by_tag(subject, error);
    if (!listed)
        return FALSE;
    g_autoptr(GPtrArray) wanted = img_referrers_merge(listed, added);
    g_autoptr(GPtrArray) all = keep_present(subject, wanted, tags, error);
    if (!all)
        return FALSE;
    gboolean has_lost = all->len < wanted->len;
    if (!add_tagged(subject, tags, all, error))
        return FALSE;
    *was_right = !has_lost && all->len == listed->len;
    if (*was_right)
        return TRUE;
    g_autofree char *tag = img_referrers_tag(subject->digest);
    g_autoptr(ImgManifest) index = img_manifest_new_index(all, NULL, error);
    return index && img_registry_put_manifest(subject->registry, subject->task, subject->repository,
                                              tag, index, NULL, error);
}

/* Two runs may write the index at once, and the later then drops what the earlier added. So each
 * looks at the referrers' own tags after it has written, and writes again until all are in. */
static gboolean add_to_tag(const ImgSubject *subject, const GPtrArray *added, GError **error)
{
    gboolean was_right = FALSE;
    if (!correct_index(subject, added, NULL, &was_right, error))
        return FALSE;
    for (int round = 0; round < ROUND_LIMIT; round++) {
        g_autoptr(ImgList) tags =
            img_registry_tags(subject->registry, subject->task, subject->repository, NULL);
        if (!correct_index(subject, added, tags, &was_right, error))
            return FALSE;
        if (was_right)
            return TRUE;
    }
    return img_fail(error, IMG_ERROR_UNAVAILABLE,
                    "%s: the list of the referrers of %s does not stay as it is written",
                    subject->repository, subject->digest);
}

static gboolean put_empty_config(ImgStore *store, ImgTask *task, GError **error)
{
    g_autoptr(GBytes) empty = g_bytes_new_static(IMG_EMPTY_CONFIG, strlen(IMG_EMPTY_CONFIG));
    g_autofree char *digest = img_digest_of_bytes(empty);
    if (store->type->has_blob(store, task, digest, NULL))
        return TRUE;
    g_autoptr(ImgDescriptor) stored = put_blob(store, task, IMG_TYPE_OCI_EMPTY, empty, error);
    return stored != NULL;
}

gboolean img_attached_add(const ImgSubject *subject, const GPtrArray *attachments, GError **error)
{
    g_autoptr(ImgManifest) image = img_registry_kept_manifest(
        subject->registry, subject->task, subject->repository, subject->digest, error);
    g_autoptr(ImgStore) store = img_store_in_registry(subject->registry, subject->repository);
    if (!image || !put_empty_config(store, subject->task, error))
        return FALSE;

    g_autoptr(GPtrArray) added = img_array_new(img_descriptor_unref);
    g_ptr_array_set_size(added, (gint)attachments->len);
    Upload upload = {subject, store, image, attachments, added, FALSE};
    if (!img_parallel_try(attachments->len, store->connections, upload_one, &upload, error))
        return FALSE;
    if (!upload.unindexed && !img_registry_lacks_referrers(subject->registry, subject->repository))
        return TRUE;
    return add_to_tag(subject, added, error);
}

GBytes *img_attached_read(const ImgSubject *subject, const ImgDescriptor *referrer,
                          const char *type, GError **error)
{
    if (!img_digest_is_valid(referrer->digest))
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "a referrer has no SHA-256 digest");
    g_autoptr(ImgManifest) manifest = img_registry_manifest(
        subject->registry, subject->task, subject->repository, referrer->digest, error);
    if (!manifest)
        return NULL;
    const ImgDescriptor *file = img_at(manifest->layers, 0);
    if (!file || !img_text_is(file->media_type, type))
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s holds no %s", referrer->digest, type);
    return img_registry_blob(subject->registry, subject->task, subject->repository, file->digest,
                             FILE_LIMIT, error);
}

static gboolean remove_tag(const ImgSubject *subject, const char *tag, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *digest =
        img_registry_digest(subject->registry, subject->task, subject->repository, tag, &cause);
    if (!digest)
        return img_error_is(cause, IMG_ERROR_NOT_FOUND) || img_pass_on(error, cause);
    g_autoptr(ImgList) tags = img_list_of(tag);
    return img_registry_delete(subject->registry, subject->task, subject->repository, digest, tags,
                               error);
}

/* Some registries keep a manifest while an index holds it, so those that they refuse go last. */
gboolean img_attached_remove(const ImgSubject *subject, const GPtrArray *referrers,
                             const ImgList *tags, GError **error)
{
    g_autoptr(ImgList) refused = img_list_new();
    img_foreach (const ImgDescriptor *, referrer, referrers) {
        if (img_digest_is_valid(referrer->digest) &&
            !img_registry_delete(subject->registry, subject->task, subject->repository,
                                 referrer->digest, NULL, NULL))
            img_list_add(refused, referrer->digest);
    }
    img_list_each (tags, tag) {
        if (!remove_tag(subject, tag, error))
            return FALSE;
    }
    img_list_each (refused, digest) {
        if (!img_registry_delete(subject->registry, subject->task, subject->repository, digest,
                                 NULL, error))
            return FALSE;
    }
    return TRUE;
}
