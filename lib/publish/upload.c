#include "publish/upload.h"

#include "core/digest.h"
#include "core/text.h"
#include "oci/ref.h"
#include "publish/siblings.h"
#include "sync/holders.h"
#include "sync/store.h"

#include <stdatomic.h>

enum { THREADS = 8 };

typedef struct {
    ImgHosts *hosts;
    ImgTask *task; /* Cancelled at the first failure. */
    const ImgUpload *push;
    ImgStore *store;
    _Atomic gint64 sent, to_send;
} Pusher;

/* One blob on its way. */
typedef struct {
    Pusher *pusher;
    const char *diff_id;
    ImgLayer *layer;     /* NULL unless the image holds it. */
    ImgDescriptor *blob; /* NULL until it is known. */
    ImgStretch bytes;    /* Where it is read from, */
    const char *source;  /* or else this repository. */
    gboolean was_first, was_opened, is_placed;
    GError *error;
} Cargo;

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
    Pusher *pusher = data;
    gint64 sent = atomic_fetch_add(&pusher->sent, bytes) + bytes;
    gint64 to_send = pusher->to_send;
    img_task_progress(pusher->task, "push", sent, MAX(sent, to_send));
}

static ImgBlob *open_blob(void *data, GError **error)
{
    Cargo *cargo = data;
    Pusher *pusher = cargo->pusher;
    if (!cargo->was_opened)
        pusher->to_send += cargo->blob->size;
    cargo->was_opened = TRUE;
    ImgBlob *blob = NULL;
    if (cargo->bytes.spool)
        blob = img_blob_from_stretch(pusher->task, cargo->bytes, cargo->blob);
    else
        blob = img_blob_download(pusher->hosts->registry, pusher->task, cargo->source, cargo->blob,
                                 error);
    if (blob)
        img_blob_watch(blob, count_sent, pusher);
    return blob;
}

/* Fails only if the registry cannot be reached, since not all of them say "no" with a 404. */
static gboolean look_for(Cargo *cargo, const ImgDescriptor *blob, GError **error)
{
    ImgStore *store = cargo->pusher->store;
    g_autoptr(GError) cause = NULL;
    cargo->is_placed = store->type->has_blob(store, cargo->pusher->task, blob->digest, &cause);
    if (img_error_is(cause, IMG_ERROR_UNAVAILABLE))
        return img_pass_on(error, cause);
    return TRUE;
}

/* A repository from which it may be mounted, or NULL. The caller frees it. */
static char *find_holder(const Cargo *cargo)
{
    const ImgStore *store = cargo->pusher->store;
    g_autofree char *host = cargo->source ? img_ref_host(cargo->source) : NULL;
    if (img_text_is(host, store->host))
        return g_strdup(cargo->source);
    if (!cargo->diff_id)
        return NULL;
    char *holder = img_holders_find(store->name, cargo->blob->digest);
    if (!holder)
        holder = img_siblings_find_holder(cargo->pusher->hosts, cargo->pusher->task, store->name,
                                          cargo->blob);
    return holder ? holder : g_strdup(cargo->pusher->push->neighbour);
}

static gboolean deliver(Cargo *cargo, GError **error)
{
    Pusher *pusher = cargo->pusher;
    ImgStore *store = pusher->store;
    if (!img_gate_enter(pusher->hosts->uploads, pusher->task, error))
        return FALSE;
    if (look_for(cargo, cargo->blob, error) && !cargo->is_placed) {
        g_autofree char *holder = find_holder(cargo);
        cargo->is_placed = store->type->put_blob(store, pusher->task, cargo->blob, holder,
                                                 open_blob, cargo, error);
    }
    img_gate_leave(pusher->hosts->uploads);
    return cargo->is_placed;
}

static gboolean pack(Cargo *cargo, GError **error)
{
    const Pusher *pusher = cargo->pusher;
    const ImgUpload *push = pusher->push;
    ImgPacking packing = {push->compression, pusher->hosts->packing.turns};
    if (!img_layer_pack(cargo->layer, pusher->task, packing, push->image->spool, error))
        return FALSE;
    cargo->blob = img_descriptor_ref(cargo->layer->blob);
    cargo->bytes = cargo->layer->packed;
    return TRUE;
}

/* Another version of the compressor would make other bytes of the same layer, which every runner
 * would then pull. */
static gboolean take_earlier(Cargo *cargo, GError **error)
{
    const ImgUpload *push = cargo->pusher->push;
    const ImgDescriptor *blob = img_stack_find(push->before, cargo->diff_id);
    if (!blob || img_compression_of(blob->media_type) != push->compression)
        return TRUE;
    if (!look_for(cargo, blob, error))
        return FALSE;
    if (cargo->is_placed)
        cargo->blob = img_descriptor_ref(blob);
    return TRUE;
}

static gpointer send_first(G_GNUC_UNUSED ImgTask *task, void *data, GError **error)
{
    Cargo *cargo = data;
    cargo->was_first = TRUE;
    if (!cargo->blob && !pack(cargo, error))
        return NULL;
    if (!cargo->is_placed && !deliver(cargo, error))
        return NULL;
    const char *repository = cargo->pusher->store->name;
    img_holders_note(repository, cargo->blob->digest);
    return g_memdup2(&(Placed){img_descriptor_ref(cargo->blob), g_strdup(repository)},
                     sizeof(Placed));
}

static gboolean send_layer(Cargo *cargo, GError **error)
{
    const Pusher *pusher = cargo->pusher;
    const ImgUpload *push = pusher->push;
    if (cargo->layer && !take_earlier(cargo, error))
        return FALSE;
    if (!cargo->layer) {
        cargo->blob = img_descriptor_ref(img_stack_find(push->base, cargo->diff_id));
        cargo->source = push->base->repository;
    }
    g_autofree char *key = g_strdup_printf("layer %s %d %s", pusher->store->host, push->compression,
                                           cargo->layer ? cargo->diff_id : cargo->blob->digest);
    g_autoptr(GError) cause = NULL;
    const Placed *placed = img_once(pusher->hosts->once, key, pusher->task, send_first, cargo,
                                    (GDestroyNotify)placed_free, &cause);
    if (cargo->is_placed)
        return TRUE;
    if (!placed && cargo->was_first)
        return img_pass_on(error, cause);

    /* Another image's failure may be its repository's alone. */
    if (!placed && !cargo->blob && !pack(cargo, error))
        return FALSE;
    if (placed && !cargo->blob)
        cargo->blob = img_descriptor_ref(placed->blob);
    if (placed)
        cargo->source = placed->repository;
    return deliver(cargo, error);
}

static void send_one(gsize index, void *data)
{
    Cargo *cargo = (Cargo *)data + index;
    gboolean sent =
        cargo->diff_id ? send_layer(cargo, &cargo->error) : deliver(cargo, &cargo->error);
    if (!sent)
        img_task_cancel(cargo->pusher->task);
}

static gboolean load_config(Cargo *cargo, const ImgAssembly *image, GError **error)
{
    g_autofree char *digest = img_digest_of_bytes(image->config);
    if (!img_spool_add(image->spool, image->config, &cargo->bytes, error))
        return FALSE;
    cargo->blob = img_descriptor_new(IMG_TYPE_OCI_CONFIG, digest, cargo->bytes.size, NULL);
    return TRUE;
}

/* The first that is not just the others being stopped. */
static gboolean find_failure(const Cargo *all, gsize count, GError **error)
{
    const GError *found = NULL;
    for (gsize i = 0; i < count; i++) {
        if (all[i].error && (!found || img_error_is(found, IMG_ERROR_CANCELLED)))
            found = all[i].error;
    }
    return !img_error_pass_copy(found, error);
}

/* Returns diff id -> ImgDescriptor. */
static ImgMap *send_blobs(Pusher *pusher, GError **error)
{
    const ImgAssembly *image = pusher->push->image;
    g_autoptr(ImgList) distinct = img_list_new();
    img_list_each (image->diff_ids, diff_id)
        img_list_add_once(distinct, diff_id);
    gsize count = distinct->len + 1;
    g_autofree Cargo *all = g_new(Cargo, count);
    for (gsize i = 0; i < count; i++) {
        const char *diff_id = img_at(distinct, i);
        all[i] = (Cargo){pusher, diff_id, .layer = img_map_find(image->layers, diff_id)};
    }
    if (!load_config(&all[count - 1], image, error))
        return NULL;
    img_parallel(count, MIN(THREADS, pusher->store->connections), send_one, all);

    ImgMap *blobs = find_failure(all, count, error) ? NULL : img_map_new_of(img_descriptor_unref);
    for (gsize i = 0; i < count; i++) {
        if (blobs && all[i].diff_id)
            img_map_put(blobs, all[i].diff_id, img_descriptor_ref(all[i].blob));
        img_descriptor_unref(all[i].blob);
        g_clear_error(&all[i].error);
    }
    return blobs;
}

ImgManifest *img_upload_image(ImgHosts *hosts, ImgTask *parent, const ImgUpload *push,
                              GError **error)
{
    g_autoptr(ImgStore) store = img_store_in_registry(hosts->registry, push->repository);
    g_autoptr(ImgTask) task = img_task_child(parent, NULL, 0);
    Pusher pusher = {hosts, task, push, .store = store};
    g_autoptr(ImgMap) blobs = send_blobs(&pusher, error);
    if (!blobs)
        return NULL;

    g_autoptr(GPtrArray) layers = g_ptr_array_new();
    img_list_each (push->image->diff_ids, diff_id)
        g_ptr_array_add(layers, img_map_find(blobs, diff_id));
    g_autoptr(ImgManifest) manifest = img_assembly_manifest(push->image, layers, error);
    if (!manifest || !store->type->put_manifest(store, task, push->tag, manifest, NULL, error))
        return NULL;
    return g_steal_pointer(&manifest);
}
