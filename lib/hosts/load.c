#include "hosts/load.h"

#include "core/digest.h"
#include "core/text.h"
#include "hosts/batches.h"
#include "layer/saved.h"
#include "recipe/context.h"
#include "task/mutex.h"
#include "task/parallel.h"

/* How many of the engine's images are looked into: the newest of the same name, and of all. */
enum { NAMESAKES = 4, OTHERS = 12 };

struct ImgLoads {
    ImgShelf *shelf;
    ImgOnce *once;
    ImgGate *turns;
    ImgMutex mutex;
    ImgMap *sent; /* What the engine knows a layer by -> its ImgDescriptor. */
};

ImgLoads *img_loads_new(ImgShelf *shelf)
{
    return img_new(ImgLoads, shelf, .turns = img_gate_new(g_get_num_processors() + 1),
                   .once = img_once_new(), .sent = img_map_new_of(img_descriptor_unref));
}

void img_loads_free(ImgLoads *loads)
{
    img_once_free(loads->once);
    img_gate_free(loads->turns);
    img_map_free(loads->sent);
    g_free(loads);
}

typedef struct {
    ImgLoads *loads;
    ImgTask *task;
    const ImgLoadRequest *request;
    gboolean by_blob;
    ImgList *keys;     /* One for each layer: what the engine knows it by. */
    gboolean has_left; /* A layer was left out since it had been sent. */
    gboolean has_run;
    const char *looked_into; /* The tag of one of the engine's images. */
    ImgManifest *manifest;   /* Of what was loaded, */
    GError *error;           /* or else this. */
} Load;

/* The classic store knows a layer only together with all that lie under it. */
static ImgList *make_keys(const char *engine, const ImgList *diff_ids, gboolean by_blob)
{
    ImgList *keys = img_list_new();
    img_list_each (diff_ids, diff_id) {
        const char *under = by_blob || diff_id_index == 0 ? engine : keys->pdata[diff_id_index - 1];
        g_autofree char *chain = g_strconcat(under, diff_id, NULL);
        g_ptr_array_add(keys, img_digest_of(chain, strlen(chain)));
    }
    return keys;
}

static ImgDescriptor *find_sent(const Load *load, guint index)
{
    IMG_LOCKED(&load->loads->mutex);
    const ImgDescriptor *sent = img_map_find(load->loads->sent, load->keys->pdata[index]);
    return sent ? img_descriptor_ref(sent) : NULL;
}

static void note_held(ImgLoads *loads, const ImgList *keys, const GPtrArray *blobs)
{
    IMG_LOCKED(&loads->mutex);
    img_foreach (const ImgDescriptor *, blob, blobs->len == keys->len ? blobs : NULL)
        img_map_put(loads->sent, keys->pdata[blob_index], img_descriptor_ref(blob));
}

/* The containerd store names an image by its manifest, and does not show that. */
static char *name_manifest(const char *digest)
{
    return g_strconcat("manifest-", img_digest_hex(digest), NULL);
}

static ImgDescriptor *describe_tar(const char *diff_id, gint64 size)
{
    return img_descriptor_new(img_compression_type(IMG_UNCOMPRESSED), diff_id, size, NULL);
}

static GPtrArray *recall_blobs(const Load *load, const ImgLocalImage *image)
{
    GPtrArray *blobs = img_array_new(img_descriptor_unref);
    img_list_each (load->by_blob ? NULL : image->layers, diff_id)
        g_ptr_array_add(blobs, describe_tar(diff_id, 0));
    if (!load->by_blob || !img_digest_is_valid(image->id))
        return blobs;
    g_autofree char *name = name_manifest(image->id),
                    *text = img_shelf_read(load->loads->shelf, name);
    g_autoptr(GBytes) bytes = text ? g_bytes_new_static(text, strlen(text)) : NULL;
    g_autoptr(ImgManifest) manifest = bytes ? img_manifest_new(bytes, NULL) : NULL;
    img_foreach (const ImgDescriptor *, blob,
                 manifest && img_text_is(manifest->digest, image->id) ? manifest->layers : NULL)
        g_ptr_array_add(blobs, img_descriptor_ref(blob));
    return blobs;
}

static gpointer look_into(ImgTask *task, void *data, G_GNUC_UNUSED GError **error)
{
    const Load *load = data;
    ImgEngine *engine = load->request->engine;
    g_autoptr(ImgLocalImage) image = img_image_inspect(engine, task, load->looked_into, NULL);
    if (!image)
        return IMG_ONCE_NO;
    g_autoptr(ImgList) keys =
        make_keys(img_engine_about(engine)->host, image->layers, load->by_blob);
    g_autoptr(GPtrArray) blobs = recall_blobs(load, image);
    note_held(load->loads, keys, blobs);
    return IMG_ONCE_YES;
}

static gpointer list_ours(ImgTask *task, void *engine, GError **error)
{
    return img_image_list_named(engine, task, IMG_LOCAL "*", error);
}

/* Learns what earlier runs have left in the engine. */
static void look_around(Load *load)
{
    ImgEngine *engine = load->request->engine;
    const char *host = img_engine_about(engine)->host, *name = load->request->name;
    const ImgList *tags = img_once(load->loads->once, host, load->task, list_ours, engine,
                                   (GDestroyNotify)img_array_free, NULL);
    gsize stem = strrchr(name, ':') - name + 1;
    guint namesakes = 0, others = 0;
    img_list_each (tags, tag) {
        gboolean is_namesake = strncmp(tag, name, stem) == 0;
        if (!img_text_is(tag, name) &&
            (is_namesake ? namesakes++ >= NAMESAKES : others++ >= OTHERS))
            continue;
        g_autofree char *key = g_strconcat(host, " has ", tag, NULL);
        load->looked_into = tag;
        img_once(load->loads->once, key, load->task, look_into, load, NULL, NULL);
    }
}

typedef struct {
    const ImgLoadRequest *request;
    ImgStack *stack;
} Asking;

static gboolean take_stack(ImgStream archive, void *data, GError **error)
{
    Asking *asking = data;
    asking->stack = img_saved_read_stack(archive, asking->request->assembly->diff_ids, error);
    return asking->stack != NULL;
}

/* An engine names an image's blobs only by handing all of them out. */
static gpointer ask_for_base(ImgTask *task, void *request, GError **error)
{
    Asking asking = {.request = request};
    img_image_save(asking.request->engine, task, asking.request->base_id, take_stack, &asking,
                   error);
    return asking.stack;
}

/* A parent that is in no registry has been loaded from here. */
static ImgDescriptor *describe_of_base(const Load *load, guint index, GError **error)
{
    const ImgStack *base = load->request->base;
    ImgDescriptor *sent = base ? NULL : find_sent(load, index);
    if (sent)
        return sent;
    g_autofree char *key = g_strconcat(img_engine_about(load->request->engine)->host, " ",
                                       load->request->base_id, NULL);
    if (!base)
        base = img_once(load->loads->once, key, load->task, ask_for_base, (void *)load->request,
                        (GDestroyNotify)img_stack_free, error);
    if (!base)
        return NULL;
    const char *diff_id = load->request->assembly->diff_ids->pdata[index];
    const ImgDescriptor *blob = img_stack_find(base, diff_id);
    if (!blob)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "the base has no layer %s", diff_id);
    return img_descriptor_ref(blob);
}

static ImgDescriptor *describe(const Load *load, guint index, GError **error)
{
    const ImgLoadRequest *request = load->request;
    const char *diff_id = request->assembly->diff_ids->pdata[index];
    ImgLayer *layer = img_map_find(request->assembly->layers, diff_id);
    if (!load->by_blob)
        return describe_tar(diff_id, layer ? layer->size : 0);
    if (!layer)
        return describe_of_base(load, index, error);
    if (!img_layer_pack(layer, load->task, request->packing, request->assembly->spool, error))
        return NULL;
    return img_descriptor_ref(layer->blob);
}

static ImgManifest *send_archive(Load *load, gboolean trusts_sent, GError **error)
{
    const ImgLoadRequest *request = load->request;
    g_autoptr(GPtrArray) blobs = img_array_new(img_descriptor_unref), included = g_ptr_array_new();
    img_list_each (request->assembly->diff_ids, diff_id) {
        ImgLayer *layer = img_map_find(request->assembly->layers, diff_id);
        ImgDescriptor *blob = layer && trusts_sent ? find_sent(load, diff_id_index) : NULL;
        load->has_left |= blob != NULL;
        if (layer && !blob)
            g_ptr_array_add(included, layer);
        if (!blob)
            blob = describe(load, diff_id_index, error);
        if (!blob)
            return NULL;
        g_ptr_array_add(blobs, blob);
    }

    g_autoptr(ImgManifest) manifest = img_assembly_manifest(request->assembly, blobs, error);
    if (!manifest || !img_batches_send(load->task, request, manifest, included, error))
        return NULL;
    note_held(load->loads, load->keys, manifest->layers);
    g_autofree char *name = name_manifest(manifest->digest);
    g_autofree char *text =
        g_strndup(g_bytes_get_data(manifest->bytes, NULL), g_bytes_get_size(manifest->bytes));
    if (load->by_blob)
        img_shelf_write(load->loads->shelf, name, text, NULL);
    return g_steal_pointer(&manifest);
}

/* Someone may have removed the image with which a layer was sent. */
static gpointer send_what_is_new(ImgTask *task, void *data, G_GNUC_UNUSED GError **error)
{
    Load *load = data;
    load->has_run = TRUE;
    if (!img_gate_enter(load->loads->turns, task, &load->error))
        return IMG_ONCE_NO;
    load->manifest = send_archive(load, TRUE, &load->error);
    if (!load->manifest && load->has_left && img_task_check(task, NULL)) {
        g_clear_error(&load->error);
        load->manifest = send_archive(load, FALSE, &load->error);
    }
    img_gate_leave(load->loads->turns);
    return IMG_ONCE_YES;
}

/* Where another image is bringing the lowest layer that is missing, this one waits for it. */
static void send_in_turn(Load *load)
{
    const ImgAssembly *assembly = load->request->assembly;
    img_list_each (assembly->diff_ids, diff_id) {
        g_autoptr(ImgDescriptor) sent = find_sent(load, diff_id_index);
        if (!load->has_run && !sent && img_map_find(assembly->layers, diff_id))
            img_once(load->loads->once, load->keys->pdata[diff_id_index], load->task,
                     send_what_is_new, load, NULL, NULL);
    }
    if (!load->has_run)
        send_what_is_new(load->task, load, NULL);
}

ImgLocalImage *img_load_image(ImgLoads *loads, ImgTask *task, const ImgLoadRequest *request,
                              GError **error)
{
    const ImgEngineInfo *info = img_engine_info(request->engine, task, error);
    if (!info)
        return NULL;
    g_autoptr(ImgList) keys = make_keys(img_engine_about(request->engine)->host,
                                        request->assembly->diff_ids, info->uses_containerd);
    Load load = {loads, task, request, info->uses_containerd, .keys = keys};
    look_around(&load);
    send_in_turn(&load);
    g_autoptr(ImgManifest) manifest = load.manifest;
    if (!manifest) {
        img_error_blame_host(load.error);
        g_propagate_error(error, load.error);
        g_prefix_error(error, "cannot load the assembled image into the engine: ");
        return NULL;
    }

    g_autoptr(ImgLocalImage) image = img_image_inspect(request->engine, task, request->name, error);
    if (image && !img_local_image_is(image, manifest))
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                             "the engine has made another image of the one that it was given");
    return g_steal_pointer(&image);
}
