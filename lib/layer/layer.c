#include "layer/layer.h"

#include "core/digest.h"
#include "layer/compress.h"

ImgStream img_layer_open(const ImgLayer *layer, ImgLayerReader *reader)
{
    img_layer_reader_clear(reader);
    reader->rest = layer->is_known ? layer->packed : layer->tar;
    if (layer->is_known && layer->blob) {
        reader->expander = img_expander_new(img_compression_of(layer->blob->media_type),
                                            img_stretch_stream(&reader->rest));
        return img_expander_stream(reader->expander);
    }
    if (!layer->nodes)
        return img_stretch_stream(&reader->rest);
    reader->tarball = img_tar_new_of_nodes(layer->nodes, NULL, NULL);
    return img_tar_stream(reader->tarball);
}

void img_layer_reader_clear(ImgLayerReader *reader)
{
    g_clear_pointer(&reader->tarball, img_tar_free);
    g_clear_pointer(&reader->expander, img_expander_free);
}

ImgLayer *img_layer_new(ImgTask *task, GPtrArray *nodes, GError **error)
{
    g_autoptr(ImgTar) tarball = img_tar_new_of_nodes(nodes, NULL, NULL);
    g_autoptr(ImgHasher) hasher = img_hasher_new();
    ImgStream tar = img_tar_stream(tarball);
    char buffer[1 << 17];
    gint64 size = 0;
    for (gssize count; (count = tar.read(tar.source, buffer, sizeof buffer, error)) != 0;) {
        if (count < 0 || !img_task_check(task, error))
            return NULL;
        img_hasher_add(hasher, buffer, count);
        size += count;
    }
    return img_new(ImgLayer, img_hasher_finish(hasher), size, .nodes = g_ptr_array_ref(nodes));
}

ImgLayer *img_layer_new_stored(const char *diff_id, ImgStretch tar)
{
    return img_new(ImgLayer, g_strdup(diff_id), tar.size, .tar = tar);
}

ImgLayer *img_layer_copy(const ImgLayer *layer)
{
    ImgLayer *copy = g_memdup2(layer, sizeof *layer);
    copy->diff_id = g_strdup(layer->diff_id);
    copy->nodes = layer->nodes ? g_ptr_array_ref(layer->nodes) : NULL;
    copy->blob = layer->blob ? img_descriptor_ref(layer->blob) : NULL;
    return copy;
}

void img_layer_free(ImgLayer *layer)
{
    if (!layer)
        return;
    g_free(layer->diff_id);
    g_clear_pointer(&layer->nodes, g_ptr_array_unref);
    img_descriptor_unref(layer->blob);
    g_free(layer);
}

typedef struct {
    ImgStretch stretch;
    ImgHasher *hasher;
} Output;

static gboolean write_packed(const void *bytes, gsize size, void *data, GError **error)
{
    Output *output = data;
    img_hasher_add(output->hasher, bytes, size);
    gint64 end = output->stretch.offset + output->stretch.size;
    output->stretch.size += (gint64)size;
    return img_spool_write(output->stretch.spool, end, bytes, size, error);
}

gboolean img_layer_pack(ImgLayer *layer, ImgTask *task, ImgPacking packing, ImgSpool *spool,
                        GError **error)
{
    if (layer->blob)
        return TRUE;
    g_auto(ImgLayerReader) reader = {0};
    g_autoptr(ImgHasher) hasher = img_hasher_new();
    Output output = {{spool, img_spool_reserve(spool, img_compress_bound(layer->size)), 0}, hasher};
    ImgCompress job = {packing.compression, g_get_num_processors(), img_layer_open(layer, &reader),
                       layer->size,         write_packed,           &output};
    if (!img_gate_enter(packing.turns, task, error))
        return FALSE;
    gboolean done = img_compress_run(task, &job, error);
    img_gate_leave(packing.turns);
    if (!done)
        return FALSE;

    g_autofree char *digest = img_hasher_finish(hasher);
    layer->packed = output.stretch;
    layer->blob = img_descriptor_new(img_compression_type(packing.compression), digest,
                                     output.stretch.size, NULL);
    return TRUE;
}
