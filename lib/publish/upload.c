#include "publish/upload.h"

#include "core/digest.h"
#include "core/text.h"
#include "oci/ref.h"
#include "registry/registry.h"
#include "sync/holders.h"
#include "sync/store.h"

#include <stdatomic.h>

enum { THREADS = 8 };

enum {
    WORTH_ASKING = 64 << 10, /* A smaller blob is sent sooner than it is found. */
    ALWAYS_ASKED = 16,
    BYTES_PER_QUESTION = 1 << 20,
    LAYERS_AT_ONCE = 8
};

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const char *repository, *digest;
    const ImgList *siblings;
    _Atomic(const char *) holder;
} Search;

static gpointer list_nearest_first(G_GNUC_UNUSED ImgTask *task, void *data,
                                   G_GNUC_UNUSED GError **error)
{
    const Search *search = data;
    const ImgWorkspace *workspace = search->hosts->workspace;
    g_autoptr(ImgMap) by_distance = img_map_new_of(img_array_free);
    img_list_each (workspace->catalog->names, name) {
        g_autoptr(ImgDestination) sibling = img_destination_new(workspace->settings, name, NULL);
        if (!sibling || img_text_is(sibling->repository, search->repository))
            continue;
        g_autofree char *distance =
            g_strdup_printf("%04zu", img_text_distance(sibling->repository, search->repository));
        img_list_add(img_map_list(by_distance, distance), sibling->repository);
    }
    ImgList *siblings = img_list_new();
    g_autoptr(GPtrArray) groups = img_map_sorted(by_distance);
    img_foreach (const ImgPair *, group, groups)
        img_list_extend(siblings, group->item);
    return siblings;
}

static void ask_one(gsize index, void *data)
{
    Search *search = data;
    const char *sibling = search->siblings->pdata[index];
    if (!search->holder && img_registry_blob_size(search->hosts->registry, search->task, sibling,
                                                  search->digest, NULL) >= 0)
        search->holder = sibling;
}

/* One of those repositories, other than @repository, that has @blob; or NULL. Those with the most
 * similar names are asked first, and the larger the blob, the more. */
static char *find_sibling_with(ImgHosts *hosts, ImgTask *task, const char *repository,
                               const ImgDescriptor *blob)
{
    if (blob->size < WORTH_ASKING)
        return NULL;
    Search search = {hosts, task, repository, .digest = blob->digest};
    g_autofree char *key = g_strconcat("siblings ", repository, NULL);
    search.siblings = img_once(hosts->once, key, task, list_nearest_first, &search,
                               (GDestroyNotify)img_array_free, NULL);
    gsize affordable = ALWAYS_ASKED + (gsize)(blob->size / BYTES_PER_QUESTION);
    guint threads = img_registry_connections(hosts->registry, repository) / LAYERS_AT_ONCE;
    img_parallel(MIN(img_count(search.siblings), affordable), MAX(threads, 1), ask_one, &search);
    const char *holder = search.holder;
    return g_strdup(holder);
}

typedef struct {
    ImgHosts *hosts;
    ImgTask *task; /* Cancelled at the first failure. */
    const ImgUpload *upload;
    ImgStore *store;
    _Atomic gint64 sent, to_send;
} Uploader;

/* One blob on its way. */
typedef struct {
    Uploader *uploader;
    const char *diff_id;
    ImgLayer *layer;     /* NULL unless the image holds it. */
    ImgDescriptor *blob; /* NULL until it is known. */
    ImgStretch bytes;    /* Where it is read from, */
    const char *source;  /* or else this repository. */
    gboolean was_first, was_opened, is_placed;
    GError *error;
} Transfer;

/* Where on a host a layer has been put in this run. */
typedef struct {
    ImgDescriptor *blob;
    char *repository;
} Placed;

static void placed_free(Placed *placed)
{
    img_descriptor_unref(placed->blob);
    g_free(placed->repository);
    g_free(placed);
}

static void count_sent(gint64 bytes, void *data)
{
    Uploader *uploader = data;
    gint64 sent = atomic_fetch_add(&uploader->sent, bytes) + bytes;
    gint64 to_send = uploader->to_send;
    img_task_progress(uploader->task, "push", sent, MAX(sent, to_send));
}

static ImgBlob *open_blob(void *data, GError **error)
{
    Transfer *transfer = data;
    Uploader *uploader = transfer->uploader;
    if (!transfer->was_opened)
        uploader->to_send += transfer->blob->size;
    transfer->was_opened = TRUE;
    ImgBlob *blob = NULL;
    if (transfer->bytes.spool)
        blob = img_blob_from_stretch(uploader->task, transfer->bytes, transfer->blob);
    else
        blob = img_blob_download(uploader->hosts->registry, uploader->task, transfer->source,
                                 transfer->blob, error);
    if (blob)
        img_blob_watch(blob, count_sent, uploader);
    return blob;
}

/* Fails only if the registry cannot be reached, since not all of them say "no" with a 404. */
static gboolean look_for(Transfer *transfer, const ImgDescriptor *blob, GError **error)
{
    ImgStore *store = transfer->uploader->store;
    g_autoptr(GError) cause = NULL;
    transfer->is_placed =
        store->type->has_blob(store, transfer->uploader->task, blob->digest, &cause);
    if (img_error_is(cause, IMG_ERROR_UNAVAILABLE))
        return img_pass_on(error, cause);
    return TRUE;
}

/* A repository from which it may be mounted, or NULL. */
static char *find_holder(const Transfer *transfer)
{
    const ImgStore *store = transfer->uploader->store;
    g_autofree char *host = transfer->source ? img_ref_host(transfer->source) : NULL;
    if (img_text_is(host, store->host))
        return g_strdup(transfer->source);
    if (!transfer->diff_id)
        return NULL;
    char *holder = img_holders_find(store->name, transfer->blob->digest);
    if (!holder)
        holder = find_sibling_with(transfer->uploader->hosts, transfer->uploader->task, store->name,
                                   transfer->blob);
    return holder ? holder : g_strdup(transfer->uploader->upload->neighbour);
}

static gboolean deliver(Transfer *transfer, GError **error)
{
    Uploader *uploader = transfer->uploader;
    ImgStore *store = uploader->store;
    if (!img_gate_enter(uploader->hosts->uploads, uploader->task, error))
        return FALSE;
    if (look_for(transfer, transfer->blob, error) && !transfer->is_placed) {
        g_autofree char *holder = find_holder(transfer);
        transfer->is_placed = store->type->put_blob(store, uploader->task, transfer->blob, holder,
                                                    open_blob, transfer, error);
    }
    img_gate_leave(uploader->hosts->uploads);
    return transfer->is_placed;
}

static gboolean pack(Transfer *transfer, GError **error)
{
    const Uploader *uploader = transfer->uploader;
    const ImgUpload *upload = uploader->upload;
    ImgPacking packing = {upload->compression, uploader->hosts->packing.turns};
    if (!img_layer_pack(transfer->layer, uploader->task, packing, upload->image->spool, error))
        return FALSE;
    transfer->blob = img_descriptor_ref(transfer->layer->blob);
    transfer->bytes = transfer->layer->packed;
    return TRUE;
}

/* Another version of the compressor would make other bytes of the same layer, which every runner
 * would then pull. */
static gboolean take_earlier(Transfer *transfer, GError **error)
{
    const ImgUpload *upload = transfer->uploader->upload;
    const ImgDescriptor *blob = img_stack_find(upload->before, transfer->diff_id);
    if (!blob || img_compression_of(blob->media_type) != upload->compression)
        return TRUE;
    if (!look_for(transfer, blob, error))
        return FALSE;
    if (transfer->is_placed)
        transfer->blob = img_descriptor_ref(blob);
    return TRUE;
}

static gpointer send_first(G_GNUC_UNUSED ImgTask *task, void *data, GError **error)
{
    Transfer *transfer = data;
    transfer->was_first = TRUE;
    if (!transfer->blob && !pack(transfer, error))
        return NULL;
    if (!transfer->is_placed && !deliver(transfer, error))
        return NULL;
    const char *repository = transfer->uploader->store->name;
    img_holders_note(repository, transfer->blob->digest);
    return img_new(Placed, img_descriptor_ref(transfer->blob), g_strdup(repository));
}

static gboolean send_layer(Transfer *transfer, GError **error)
{
    const Uploader *uploader = transfer->uploader;
    const ImgUpload *upload = uploader->upload;
    if (transfer->layer && !take_earlier(transfer, error))
        return FALSE;
    if (!transfer->layer) {
        transfer->blob = img_descriptor_ref(img_stack_find(upload->base, transfer->diff_id));
        transfer->source = upload->base->repository;
    }
    if (upload->keeps_blobs && !pack(transfer, error))
        return FALSE;
    gboolean is_by_blob = !transfer->layer || upload->keeps_blobs;
    g_autofree char *key =
        g_strdup_printf("layer %s %d %s", uploader->store->host, upload->compression,
                        is_by_blob ? transfer->blob->digest : transfer->diff_id);
    g_autoptr(GError) cause = NULL;
    const Placed *placed = img_once(uploader->hosts->once, key, uploader->task, send_first,
                                    transfer, (GDestroyNotify)placed_free, &cause);
    if (transfer->is_placed)
        return TRUE;
    if (!placed && transfer->was_first)
        return img_pass_on(error, cause);

    /* Another image's failure may be its repository's alone. */
    if (!placed && !transfer->blob && !pack(transfer, error))
        return FALSE;
    if (placed && !transfer->blob)
        transfer->blob = img_descriptor_ref(placed->blob);
    if (placed)
        transfer->source = placed->repository;
    return deliver(transfer, error);
}

static void send_one(gsize index, void *data)
{
    Transfer *transfer = (Transfer *)data + index;
    gboolean sent = transfer->diff_id ? send_layer(transfer, &transfer->error)
                                      : deliver(transfer, &transfer->error);
    if (!sent)
        img_task_cancel(transfer->uploader->task);
}

static gboolean load_config(Transfer *transfer, const ImgAssembly *image, GError **error)
{
    g_autofree char *digest = img_digest_of_bytes(image->config);
    if (!img_spool_add(image->spool, image->config, &transfer->bytes, error))
        return FALSE;
    transfer->blob = img_descriptor_new(IMG_TYPE_OCI_CONFIG, digest, transfer->bytes.size, NULL);
    return TRUE;
}

/* The first that is not just the others being stopped. */
static gboolean find_failure(const Transfer *all, gsize count, GError **error)
{
    const GError *found = NULL;
    for (gsize i = 0; i < count; i++) {
        if (all[i].error && (!found || img_error_is(found, IMG_ERROR_CANCELLED)))
            found = all[i].error;
    }
    return !img_error_pass_copy(found, error);
}

/* Returns diff id -> ImgDescriptor. */
static ImgMap *send_blobs(Uploader *uploader, GError **error)
{
    const ImgAssembly *image = uploader->upload->image;
    g_autoptr(ImgList) distinct = img_list_new();
    img_list_each (image->diff_ids, diff_id)
        img_list_add_once(distinct, diff_id);
    gsize count = distinct->len + 1;
    g_autofree Transfer *all = g_new(Transfer, count);
    for (gsize i = 0; i < count; i++) {
        const char *diff_id = img_at(distinct, i);
        all[i] = (Transfer){uploader, diff_id, .layer = img_map_find(image->layers, diff_id)};
    }
    if (!load_config(&all[count - 1], image, error))
        return NULL;
    img_parallel(count, MIN(THREADS, uploader->store->connections), send_one, all);

    ImgMap *blobs = find_failure(all, count, error) ? NULL : img_map_new_of(img_descriptor_unref);
    for (gsize i = 0; i < count; i++) {
        if (blobs && all[i].diff_id)
            img_map_put(blobs, all[i].diff_id, img_descriptor_ref(all[i].blob));
        img_descriptor_unref(all[i].blob);
        g_clear_error(&all[i].error);
    }
    return blobs;
}

static void send_known(gsize index, void *data)
{
    Uploader *uploader = data;
    ImgLayer *layer =
        ((const ImgPair *)img_map_pairs(uploader->upload->image->layers)->pdata[index])->item;
    Transfer transfer = {uploader, layer->diff_id, .layer = layer};
    if (layer->is_known && img_task_check(uploader->task, NULL))
        send_layer(&transfer, &transfer.error);
    img_descriptor_unref(transfer.blob);
    g_clear_error(&transfer.error);
}

void img_upload_ahead(ImgHosts *hosts, ImgTask *parent, const ImgUpload *upload)
{
    g_autoptr(ImgStore) store = img_store_in_registry(hosts->registry, upload->repository);
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, 0);
    img_task_redirect(task, NULL, NULL);
    img_parallel(img_map_size(upload->image->layers), MIN(THREADS, store->connections), send_known,
                 &(Uploader){hosts, task, upload, .store = store});
}

ImgManifest *img_upload_image(ImgHosts *hosts, ImgTask *parent, const ImgUpload *upload,
                              GError **error)
{
    g_autoptr(ImgStore) store = img_store_in_registry(hosts->registry, upload->repository);
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, 0);
    Uploader uploader = {hosts, task, upload, .store = store};
    g_autoptr(ImgMap) blobs = send_blobs(&uploader, error);
    if (!blobs)
        return NULL;

    g_autoptr(GPtrArray) layers = g_ptr_array_new();
    img_list_each (upload->image->diff_ids, diff_id)
        g_ptr_array_add(layers, img_map_find(blobs, diff_id));
    g_autoptr(ImgManifest) manifest = img_assembly_manifest(upload->image, layers, error);
    if (!manifest || !store->type->put_manifest(store, task, upload->tag, manifest, NULL, error))
        return NULL;
    return g_steal_pointer(&manifest);
}
