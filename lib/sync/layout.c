#include "sync/layout.h"

#include "core/digest.h"
#include "core/text.h"
#include "oci/ref.h"
#include "sync/layoutfiles.h"
#include "task/mutex.h"

#include <fcntl.h>
#include <unistd.h>

#define REF_NAME "org.opencontainers.image.ref.name"

enum { CONNECTIONS = 16, INDEX_LIMIT = 64 << 20 };

struct ImgLayout {
    char *address;
    ImgLayoutFiles *files;
    ImgMutex mutex;
    json_t *named, *unnamed; /* The index's descriptors: by their ref.name, and those with none. */
    json_t *added;           /* Those of the named that are not yet written. */
};

gboolean img_layout_is_address(const char *address)
{
    return g_str_has_prefix(address, "oci:") || g_str_has_prefix(address, "oci-archive:");
}

static GBytes *read_small(ImgLayout *layout, const char *name, gint64 limit, GError **error)
{
    g_autoptr(json_t) place = img_layoutfiles_find(layout->files, name);
    gint64 size = img_json_int(place, "size");
    if (!place)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s has no %s", layout->address, name);
    if (size > limit)
        return img_fail_null(error, IMG_ERROR_FAILED, "%s: %s is over the limit of %d MiB",
                             layout->address, name, (int)(limit >> 20));
    g_autofree char *data = g_malloc(size);
    int fd = open(img_json_text(place, "path"), O_RDONLY | O_CLOEXEC);
    gboolean whole = fd >= 0 && pread(fd, data, size, img_json_int(place, "offset")) == size;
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
    if (!bytes)
        return (for_writing && img_error_is(cause, IMG_ERROR_NOT_FOUND)) ||
               img_pass_on(error, cause);
    g_autoptr(json_t) index = img_json_parse(bytes, layout->address, IMG_ERROR_INVALID, error);
    img_json_each (json_object_get(index, "manifests"), descriptor) {
        const char *name = img_json_text(descriptor, "annotations", REF_NAME);
        if (!img_digest_is_valid(img_json_text(descriptor, "digest")))
            return img_fail(error, IMG_ERROR_INVALID,
                            "%s: its index names a manifest without a SHA-256 digest",
                            layout->address);
        if (name)
            json_object_set(layout->named, name, descriptor);
        else
            json_array_append(layout->unnamed, descriptor);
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
    g_autoptr(ImgLayout) layout = g_new0(ImgLayout, 1);
    layout->address = g_strconcat(parts[0], ":", parts[1], NULL);
    layout->named = json_object();
    layout->unnamed = json_array();
    layout->added = json_object();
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
    json_decref(layout->named);
    json_decref(layout->unnamed);
    json_decref(layout->added);
    g_free(layout->address);
    g_free(layout);
}

json_t *img_layout_names(ImgLayout *layout)
{
    IMG_LOCKED(&layout->mutex);
    g_autoptr(json_t) names = json_object();
    img_json_each_member (layout->named, filed, descriptor) {
        g_autofree char *name =
            strrchr(filed, ':') ? g_strndup(filed, strrchr(filed, ':') - filed) : g_strdup("");
        json_object_set_new(names, name, json_true());
    }
    return img_json_keys(names);
}

gboolean img_layout_finish(ImgLayout *layout, GError **error)
{
    static const char marker[] = "{\"imageLayoutVersion\":\"1.0.0\"}";
    if (json_object_size(layout->added) == 0)
        return TRUE;
    /* Another sync may have added to it since it was opened. */
    json_array_clear(layout->unnamed);
    if (!img_layoutfiles_claim(layout->files, error) || !read_index(layout, TRUE, error))
        return FALSE;
    json_object_update(layout->named, layout->added);
    g_autoptr(json_t) names = img_json_keys(layout->named), sorted = img_json_sorted(names, strcmp);
    json_t *descriptors = json_copy(layout->unnamed);
    img_json_each (sorted, name)
        json_array_append(descriptors, json_object_get(layout->named, json_string_value(name)));
    g_autoptr(json_t) index = json_pack("{si ss so}", "schemaVersion", 2, "mediaType",
                                        IMG_TYPE_OCI_INDEX, "manifests", descriptors);
    g_autofree char *text = img_json_pretty(index);
    return img_layoutfiles_write_bytes(layout->files, "oci-layout", marker, strlen(marker),
                                       error) &&
           img_layoutfiles_write_bytes(layout->files, "index.json", text, strlen(text), error) &&
           img_layoutfiles_finish(layout->files, error);
}

static char *blob_name(const char *digest)
{
    return g_strconcat("blobs/sha256/", img_digest_hex(digest), NULL);
}

static json_t *get_tags(ImgStore *store, G_GNUC_UNUSED ImgTask *task, G_GNUC_UNUSED GError **error)
{
    ImgLayout *layout = store->owner;
    IMG_LOCKED(&layout->mutex);
    json_t *tags = json_array();
    img_json_each_member (layout->named, filed, descriptor) {
        if (g_str_has_prefix(filed, store->prefix) &&
            img_text_matches(IMG_TAG_PATTERN, filed + strlen(store->prefix)))
            img_json_add(tags, filed + strlen(store->prefix));
    }
    return tags;
}

static json_t *find_blob(ImgStore *store, const char *digest, GError **error)
{
    g_autofree char *name = blob_name(digest);
    json_t *place = img_layoutfiles_find(((ImgLayout *)store->owner)->files, name);
    return place ? place
                 : img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s lacks the blob %s", store->host,
                                 digest);
}

static gboolean has_blob(ImgStore *store, G_GNUC_UNUSED ImgTask *task, const char *digest,
                         GError **error)
{
    g_autoptr(json_t) place = find_blob(store, digest, error);
    return place != NULL;
}

static char *get_digest(ImgStore *store, ImgTask *task, const char *version, GError **error)
{
    if (img_digest_is_valid(version))
        return has_blob(store, task, version, error) ? g_strdup(version) : NULL;
    ImgLayout *layout = store->owner;
    g_autofree char *filed = g_strconcat(store->prefix, version, NULL);
    IMG_LOCKED(&layout->mutex);
    const char *digest = img_json_text(layout->named, filed, "digest");
    return digest ? g_strdup(digest)
                  : img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s has no tag %s", store->name,
                                  version);
}

static ImgManifest *get_manifest(ImgStore *store, ImgTask *task, const char *version,
                                 GError **error)
{
    g_autofree char *digest = get_digest(store, task, version, error);
    g_autofree char *name = digest ? blob_name(digest) : NULL;
    g_autoptr(GBytes) bytes =
        name ? read_small(store->owner, name, IMG_MANIFEST_LIMIT, error) : NULL;
    g_autoptr(ImgManifest) manifest = bytes ? img_manifest_new(bytes, error) : NULL;
    if (manifest && !img_text_is(manifest->digest, digest))
        return img_fail_null(error, IMG_ERROR_FAILED, "%s: the manifest %s is corrupt", store->host,
                             digest);
    return g_steal_pointer(&manifest);
}

static ImgBlob *get_blob(ImgStore *store, ImgTask *task, const json_t *descriptor, GError **error)
{
    g_autoptr(json_t) place = find_blob(store, img_json_text(descriptor, "digest"), error);
    return place ? img_blob_open(task, img_json_text(place, "path"), img_json_int(place, "offset"),
                                 descriptor, error)
                 : NULL;
}

static gboolean put_blob(ImgStore *store, ImgTask *task, const json_t *descriptor,
                         G_GNUC_UNUSED const char *holder, ImgBlobSource source, void *data,
                         GError **error)
{
    if (has_blob(store, task, img_json_text(descriptor, "digest"), NULL))
        return TRUE; /* Its repositories share their blobs. */
    g_autofree char *name = blob_name(img_json_text(descriptor, "digest"));
    g_autoptr(ImgBlob) blob = source(data, error);
    return blob &&
           img_layoutfiles_write(((ImgLayout *)store->owner)->files, name, img_blob_stream(blob),
                                 img_json_int(descriptor, "size"), error);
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
    json_t *descriptor = img_manifest_descriptor(manifest);
    json_object_set_new(descriptor, "annotations", json_pack("{ss}", REF_NAME, filed));
    IMG_LOCKED(&layout->mutex);
    json_object_set_new(layout->named, filed, descriptor);
    json_object_set(layout->added, filed, descriptor);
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
