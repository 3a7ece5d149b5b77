#include "hosts/batches.h"

#include "core/text.h"
#include "core/units.h"
#include "layer/imagearchive.h"
#include "recipe/context.h"
#include "task/parallel.h"

#include <stdatomic.h>

enum {
    FIRST_BATCH = 32 << 20,
    LARGEST_BATCH = 256 << 20,
    BATCHES_AT_ONCE = 2,
    FETCHES_AT_ONCE = 3
};

typedef struct {
    ImgTask *task;
    const ImgLoadRequest *request;
    const ImgManifest *manifest;
    const GPtrArray *lacking;
    GPtrArray *batches;
    _Atomic gint64 sent;
    gint64 size;
} Sending;

typedef struct {
    Sending *sending;
    GPtrArray *layers; /* Of ImgLayer, borrowed. */
    guint height;      /* How many layers its image has. */
    gint64 size;       /* Of those of them that are yet to be read. */
    char *name;        /* NULL for the last, which is the image itself. */
    ImgStream archive;
    ImgGate *unpacked; /* Is shut until the engine is done with it. */
    ImgGate *under;    /* That of the batch before, or NULL. */
} Batch;

static void batch_free(Batch *batch)
{
    if (batch->name)
        img_image_remove(batch->sending->request->engine, NULL, batch->name);
    g_free(batch->name);
    img_gate_free(batch->unpacked);
    g_ptr_array_unref(batch->layers);
    g_free(batch);
}

static Batch *add_batch(Sending *sending, Batch *before)
{
    Batch *batch = img_new(Batch, sending, g_ptr_array_new(), .unpacked = img_gate_new(1));
    img_gate_enter(batch->unpacked, NULL, NULL);
    g_ptr_array_add(sending->batches, batch);
    if (!before)
        return batch;
    g_autofree char *nonce = g_uuid_string_random();
    before->name = g_strconcat(IMG_LOCAL IMG_DRAFT "batch:", nonce, NULL);
    batch->under = before->unpacked;
    return batch;
}

/* The first are small, since nothing is unpacked until one is stored. */
static void share_out(Sending *sending)
{
    Batch *batch = add_batch(sending, NULL);
    gint64 enough = FIRST_BATCH;
    guint next = 0;
    img_list_each (sending->request->assembly->diff_ids, diff_id) {
        ImgLayer *layer = next < sending->lacking->len ? sending->lacking->pdata[next] : NULL;
        if (!layer || !img_text_is(layer->diff_id, diff_id))
            continue;
        next++;
        if (batch->size >= enough) {
            batch = add_batch(sending, batch);
            enough = MIN(2 * enough, LARGEST_BATCH);
        }
        const ImgDescriptor *blob = sending->manifest->layers->pdata[diff_id_index];
        g_ptr_array_add(batch->layers, layer);
        batch->height = diff_id_index + 1;
        batch->size += blob->size;
        sending->size += blob->size;
    }
}

/* The archive's end is held back until the engine has the layers under it. */
static gssize read_in_turn(void *source, void *buffer, gsize size, GError **error)
{
    Batch *batch = source;
    Sending *sending = batch->sending;
    gssize count = batch->archive.read(batch->archive.source, buffer, size, error);
    gint64 counted = CLAMP(count, 0, batch->size);
    batch->size -= counted;
    gint64 sent = atomic_fetch_add(&sending->sent, counted) + counted;
    if (counted > 0)
        img_task_progress(sending->task, "load", sent, sending->size);
    if (count < 0 || batch->size > 0 || !batch->under)
        return count;
    return img_gate_enter(g_steal_pointer(&batch->under), sending->task, error) ? count : -1;
}

static gboolean send_image(Batch *batch, const ImgAssembly *assembly, const ImgManifest *manifest,
                           const char *name, GError **error)
{
    g_autoptr(ImgImageArchive) archive =
        img_image_archive_new(assembly, manifest, batch->layers, name, error);
    if (!archive)
        return FALSE;
    batch->archive = img_image_archive_stream(archive);
    return img_image_load(batch->sending->request->engine, batch->sending->task,
                          (ImgStream){read_in_turn, batch}, error);
}

static gboolean send_lowest(Batch *batch, GError **error)
{
    const Sending *sending = batch->sending;
    g_autoptr(ImgAssembly) lowest =
        img_assembly_cut(sending->request->assembly, batch->height, error);
    g_autoptr(GPtrArray) blobs = g_ptr_array_new();
    while (blobs->len < batch->height)
        g_ptr_array_add(blobs, sending->manifest->layers->pdata[blobs->len]);
    g_autoptr(ImgManifest) manifest = lowest ? img_assembly_manifest(lowest, blobs, error) : NULL;
    return manifest && send_image(batch, lowest, manifest, batch->name, error);
}

static gboolean send_batch(gsize index, void *data, GError **error)
{
    const Sending *sending = data;
    const ImgLoadRequest *request = sending->request;
    Batch *batch = sending->batches->pdata[index];
    gboolean is_sent =
        batch->name ? send_lowest(batch, error)
                    : send_image(batch, request->assembly, sending->manifest, request->name, error);
    img_gate_leave(batch->unpacked);
    return is_sent;
}

/* If that fails, it does so again when the blob is read. */
static void fetch_ahead(gsize index, void *data)
{
    const ImgLayer *layer = ((const Sending *)data)->lacking->pdata[index];
    if (layer->is_known)
        img_spool_fill(layer->packed.spool, NULL);
}

static gboolean send_or_fetch(gsize index, void *data, GError **error)
{
    Sending *sending = data;
    if (index == 0)
        return img_parallel_try(sending->batches->len, BATCHES_AT_ONCE, send_batch, sending, error);
    img_parallel(sending->lacking->len, FETCHES_AT_ONCE, fetch_ahead, sending);
    return TRUE;
}

gboolean img_batches_send(ImgTask *task, const ImgLoadRequest *request, const ImgManifest *manifest,
                          const GPtrArray *lacking, GError **error)
{
    Sending sending = {task, request, manifest, lacking, .batches = img_array_new(batch_free)};
    share_out(&sending);
    g_autofree char *size = img_units_size(sending.size);
    if (lacking->len > 0)
        img_task_say(task, IMG_EVENT_STEP, "load %u of %zu layers, %s", lacking->len,
                     img_map_size(request->assembly->layers), size);
    gboolean is_sent = img_parallel_try(2, 2, send_or_fetch, &sending, error);
    img_array_free(sending.batches);
    return is_sent;
}
