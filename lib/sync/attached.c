#include "sync/attached.h"

#include "core/digest.h"
#include "core/text.h"
#include "oci/referrer.h"
#include "registry/registry.h"
#include "sync/store.h"
#include "task/parallel.h"

enum { FILE_LIMIT = 64 << 20, ROUND_LIMIT = 10 };

ImgAttachment *img_attachment_new(const char *type, GBytes *content, ImgMap *annotations)
{
    ImgAttachment *attachment = g_new(ImgAttachment, 1);
    *attachment = (ImgAttachment){type, content, annotations};
    return attachment;
}

void img_attachment_free(ImgAttachment *attachment)
{
    g_bytes_unref(attachment->content);
    img_map_free(attachment->annotations);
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

typedef struct {
    const ImgSubject *subject;
    ImgStore *store;
    const ImgManifest *image;
    const ImgAttachment *attachment;
    ImgDescriptor *stored;
    gboolean indexed;
    GError *error;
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

static void upload_one(gsize index, void *data)
{
    Upload *upload = (Upload *)data + index;
    const ImgSubject *subject = upload->subject;
    const ImgAttachment *attachment = upload->attachment;
    g_autoptr(ImgDescriptor) file = put_blob(upload->store, subject->task, attachment->type,
                                             attachment->content, &upload->error);
    if (!file)
        return;
    g_autoptr(ImgManifest) manifest =
        img_referrer_new(upload->image, file, attachment->annotations, &upload->error);
    if (manifest &&
        img_registry_put_manifest(subject->registry, subject->task, subject->repository,
                                  manifest->digest, manifest, &upload->indexed, &upload->error))
        upload->stored = img_referrer_describe(manifest);
}

/* Two runs may write the index at once, so each reads it back until it has its own entries. */
static gboolean add_to_tag(const ImgSubject *subject, const GPtrArray *added, GError **error)
{
    g_autofree char *tag = img_referrers_tag(subject->digest);
    for (int round = 0; round < ROUND_LIMIT; round++) {
        g_autoptr(GPtrArray) listed = list_by_tag(subject, error);
        if (!listed)
            return FALSE;
        g_autoptr(GPtrArray) all = img_referrers_merge(listed, added);
        if (all->len == listed->len)
            return TRUE;
        g_autoptr(ImgManifest) index = img_manifest_new_index(all, NULL, error);
        if (!index || !img_registry_put_manifest(subject->registry, subject->task,
                                                 subject->repository, tag, index, NULL, error))
            return FALSE;
    }
    return img_fail(error, IMG_ERROR_UNAVAILABLE, "%s: the tag %s does not stay as it is written",
                    subject->repository, tag);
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

    g_autofree Upload *uploads = g_new(Upload, attachments->len);
    img_foreach (const ImgAttachment *, attachment, attachments)
        uploads[attachment_index] = (Upload){subject, store, image, .attachment = attachment};
    img_parallel(attachments->len, store->connections, upload_one, uploads);

    g_autoptr(GPtrArray) added = img_array_new(img_descriptor_unref);
    g_autoptr(GError) first = NULL;
    gboolean indexed = !img_registry_lacks_referrers(subject->registry, subject->repository);
    for (guint i = 0; i < attachments->len; i++) {
        img_error_keep_first(&first, uploads[i].error);
        g_ptr_array_add(added, uploads[i].stored);
        indexed &= uploads[i].indexed;
    }
    if (first)
        return img_pass_on(error, first);
    return indexed || add_to_tag(subject, added, error);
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
