#include "sync/layout.h"

#include "core/digest.h"
#include "core/text.h"
#include "oci/ref.h"
#include "sync/layoutfiles.h"
#include "task/mutex.h"

#include <fcntl.h>
#include <unistd.h>

enum { CONNECTIONS = 16, INDEX_LIMIT = 64 << 20 };

struct ImgLayout {
    char *address;
    ImgLayoutFiles *files;
    ImgMutex mutex;
    ImgMap *named;      /* The index's descriptors by their ref.name, */
    GPtrArray *unnamed; /* and those with none. */
    ImgMap *added;      /* Those of the named that are not yet written. */
};

gboolean img_layout_is_address(const char *address)
{
    return g_str_has_prefix(address, "oci:") || g_str_has_prefix(address, "oci-archive:");
}

static GBytes *read_small(ImgLayout *layout, const char *name, gint64 limit, GError **error)
{
    g_autoptr(ImgExtent) place = img_layoutfiles_find(layout->files, name);

    if (!place)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s has no %s", layout->address, name);
    gint64 size = place->size;
    if (size > limit)
        return img_fail_null(error, IMG_ERROR_FAILED, "%s: %s is over the limit of %d MiB",
                             layout->address, name, (int)(limit >> 20));
    g_autofree char *data = g_malloc(size);
    int fd = open(place->path, O_RDONLY | O_CLOEXEC);
    gboolean whole = fd >= 0 && pread(fd, data, size, place->offset) == size;
    if (fd >= 0)
        close(fd);
    if (!whole)
        return img_fail_null(error, IMG_ERROR_FAILED, "%s: cannot read %s", layout->address, name);
    return g_bytes_new_take(g_steal_pointer(&data), size);
}

static gboolean read_index(ImgLayout *layout, gboolean for_writing, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) bytes = read_small(layout, "index.json", INDEX_LIMIT, &cause);
    if (for_writing && img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return TRUE;
    if (!bytes)
        return img_pass_on(error, cause);
    g_autoptr(json_t) index = img_json_parse(bytes, layout->address, IMG_ERROR_INVALID, error);
    g_autoptr(GPtrArray) descriptors = img_descriptors_read(json_object_get(index, "manifests"));
    img_foreach (const ImgDescriptor *, descriptor, descriptors) {
        if (!img_digest_is_valid(descriptor->digest))
            return img_fail(error, IMG_ERROR_INVALID,
                            "%s: its index names a manifest without a SHA-256 digest",
                            layout->address);
        if (descriptor->ref_name)
            img_map_put(layout->named, descriptor->ref_name, img_descriptor_ref(descriptor));
        else
            g_ptr_array_add(layout->unnamed, img_descriptor_ref(descriptor));
    }
    return index != NULL;
}

ImgLayout *img_layout_open(const char *address, const char *folder, gboolean for_writing,
                           char **tag, GError **error)
{
    g_auto(GStrv) parts =
        img_text_capture("(oci|oci-archive):(.+?)(?::(" IMG_TAG_PATTERN "))?", address);
    if (!parts)
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "'%s' is not oci:DIR[:TAG] or oci-archive:FILE[:TAG]", address);
    g_autofree char *path = g_canonicalize_filename(parts[1], folder);
    g_autoptr(ImgLayout) layout =
        img_new(ImgLayout, .address = g_strconcat(parts[0], ":", parts[1], NULL),
                .named = img_map_new_of(img_descriptor_unref),
                .unnamed = img_array_new(img_descriptor_unref),
                .added = img_map_new_of(img_descriptor_unref));
    if (!for_writing && !g_file_test(path, G_FILE_TEST_EXISTS))
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s does not exist", path);
    layout->files = img_layoutfiles_open(path, img_text_is(parts[0], "oci-archive"), error);
    if (!layout->files || !read_index(layout, for_writing, error))
        return NULL;
    if (tag)
        *tag = g_strdup(img_text_or(parts[2], NULL));
    return g_steal_pointer(&layout);
}

void img_layout_free(ImgLayout *layout)
{
    if (!layout)
        return;
    img_layoutfiles_free(layout->files);
    img_map_free(layout->named);
    img_array_free(layout->unnamed);
    img_map_free(layout->added);
    g_free(layout->address);
    g_free(layout);
}

ImgList *img_layout_names(ImgLayout *layout)
{
    IMG_LOCKED(&layout->mutex);
    g_autoptr(ImgMap) names = img_map_new();
    img_map_each (layout->named, filed) {
        const char *colon = strrchr(filed->key, ':');
        g_autofree char *name = g_strndup(filed->key, colon ? colon - filed->key : 0);
        img_map_set(names, name, "");
    }
    return img_map_keys(names);
}

static char *write_index(const ImgLayout *layout)
{
    g_autoptr(GPtrArray) descriptors = g_ptr_array_new(), sorted = img_map_sorted(layout->named);
    g_ptr_array_extend(descriptors, layout->unnamed, NULL, NULL);
    img_foreach (const ImgPair *, filed, sorted)
        g_ptr_array_add(descriptors, filed->item);
    g_autoptr(json_t) index =
        json_pack("{si ss so}", "schemaVersion", 2, "mediaType", IMG_TYPE_OCI_INDEX, "manifests",
                  img_descriptors_write(descriptors));
    return img_json_pretty(index);
}

gboolean img_layout_finish(ImgLayout *layout, GError **error)
{
    static const char marker[] = "{\"imageLayoutVersion\":\"1.0.0\"}";
    if (img_map_size(layout->added) == 0)
        return TRUE;
    /* Another sync may have added to it since it was opened. */
    g_ptr_array_set_size(layout->unnamed, 0);
    if (!img_layoutfiles_claim(layout->files, error) || !read_index(layout, TRUE, error))
        return FALSE;
    img_map_each (layout->added, filed)
        img_map_put(layout->named, filed->key, img_descriptor_ref(filed->item));
    g_autofree char *text = write_index(layout);
    if (!img_layoutfiles_write_bytes(layout->files, "oci-layout", marker, strlen(marker), error))
        return FALSE;
    if (!img_layoutfiles_write_bytes(layout->files, "index.json", text, strlen(text), error))
        return FALSE;
    return img_layoutfiles_finish(layout->files, error);
}

static char *blob_name(const char *digest)
{
    return g_strconcat("blobs/sha256/", img_digest_hex(digest), NULL);
}

static ImgList *get_tags(ImgStore *store, G_GNUC_UNUSED ImgTask *task, G_GNUC_UNUSED GError **error)
{
    ImgLayout *layout = store->owner;
    IMG_LOCKED(&layout->mutex);
    ImgList *tags = img_list_new();
    img_map_each (layout->named, filed) {
        if (g_str_has_prefix(filed->key, store->prefix) &&
            img_text_matches(IMG_TAG_PATTERN, filed->key + strlen(store->prefix)))
            img_list_add(tags, filed->key + strlen(store->prefix));
    }
    return tags;
}

static ImgExtent *find_blob(ImgStore *store, const char *digest, GError **error)
{
    g_autofree char *name = blob_name(digest);
    ImgExtent *place = img_layoutfiles_find(((ImgLayout *)store->owner)->files, name);
    if (!place)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s lacks the blob %s", store->host,
                             digest);
    return place;
}

static gboolean has_blob(ImgStore *store, G_GNUC_UNUSED ImgTask *task, const char *digest,
                         GError **error)
{
    g_autoptr(ImgExtent) place = find_blob(store, digest, error);
    return place != NULL;
}

static char *get_digest(ImgStore *store, ImgTask *task, const char *version, gboolean *may_be_index,
                        GError **error)
{
    *may_be_index = TRUE;
    if (img_digest_is_valid(version))
        return has_blob(store, task, version, error) ? g_strdup(version) : NULL;
    ImgLayout *layout = store->owner;
    g_autofree char *filed = g_strconcat(store->prefix, version, NULL);
    IMG_LOCKED(&layout->mutex);
    const ImgDescriptor *descriptor = img_map_find(layout->named, filed);
    if (!descriptor)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s has no tag %s", store->name, version);
    return g_strdup(descriptor->digest);
}

static ImgManifest *get_manifest(ImgStore *store, ImgTask *task, const char *version,
                                 GError **error)
{
    gboolean may_be_index = FALSE;
    g_autofree char *digest = get_digest(store, task, version, &may_be_index, error);
    if (!digest)
        return NULL;
    g_autofree char *name = blob_name(digest);
    g_autoptr(GBytes) bytes = read_small(store->owner, name, IMG_MANIFEST_LIMIT, error);
    if (!bytes)
        return NULL;
    g_autoptr(ImgManifest) manifest = img_manifest_new(bytes, error);
    if (manifest && !img_text_is(manifest->digest, digest))
        return img_fail_null(error, IMG_ERROR_FAILED, "%s: the manifest %s is corrupt", store->host,
                             digest);
    return g_steal_pointer(&manifest);
}

static ImgBlob *get_blob(ImgStore *store, ImgTask *task, const ImgDescriptor *descriptor,
                         GError **error)
{
    g_autoptr(ImgExtent) place = find_blob(store, descriptor->digest, error);
    if (!place)
        return NULL;
    return img_blob_open(task, place->path, place->offset, descriptor, error);
}

static gboolean put_blob(ImgStore *store, ImgTask *task, const ImgDescriptor *descriptor,
                         G_GNUC_UNUSED const char *holder, ImgBlobSource source, void *data,
                         GError **error)
{
    if (has_blob(store, task, descriptor->digest, NULL))
        return TRUE; /* Its repositories share their blobs. */
    g_autofree char *name = blob_name(descriptor->digest);
    g_autoptr(ImgBlob) blob = source(data, error);
    if (!blob)
        return FALSE;
    return img_layoutfiles_write(((ImgLayout *)store->owner)->files, name, img_blob_stream(blob),
                                 descriptor->size, error);
}

static gboolean put_manifest(ImgStore *store, ImgTask *task, const char *version,
                             const ImgManifest *manifest, G_GNUC_UNUSED gboolean *indexed,
                             GError **error)
{
    ImgLayout *layout = store->owner;
    g_autofree char *name = blob_name(manifest->digest);
    if (!has_blob(store, task, manifest->digest, NULL) &&
        !img_layoutfiles_write_bytes(layout->files, name, g_bytes_get_data(manifest->bytes, NULL),
                                     g_bytes_get_size(manifest->bytes), error))
        return FALSE;
    if (img_digest_is_valid(version))
        return TRUE;
    g_autofree char *filed = g_strconcat(store->prefix, version, NULL);
    ImgDescriptor *descriptor = img_descriptor_new(
        manifest->media_type, manifest->digest, (gint64)g_bytes_get_size(manifest->bytes), filed);
    IMG_LOCKED(&layout->mutex);
    img_map_put(layout->named, filed, descriptor);
    img_map_put(layout->added, filed, img_descriptor_ref(descriptor));
    return TRUE;
}

ImgStore *img_store_in_layout(ImgLayout *layout, const char *name)
{
    static const ImgStoreType type = {get_tags, get_digest, get_manifest, NULL,
                                      get_blob, has_blob,   put_blob,     put_manifest};
    ImgStore *store = g_new(ImgStore, 1);
    /* An archive is written one blob at a time, and downloads that waited for it would time out. */
    *store = (ImgStore){&type,
                        g_strconcat(layout->address, *name ? " " : "", name, NULL),
                        g_strdup(layout->address),
                        g_str_has_prefix(layout->address, "oci:") ? CONNECTIONS : 1,
                        layout,
                        .prefix = g_strconcat(name, *name ? ":" : "", NULL)};
    return store;
}
