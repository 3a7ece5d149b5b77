#include "layer/saved.h"

#include "core/digest.h"
#include "core/text.h"
#include "files/untar.h"

enum { JSON_LIMIT = 8 << 20 };

typedef struct {
    ImgAssembly *assembly;
    const ImgStack *base;
    ImgMap *small; /* path -> ImgStretch */
    const char *path;
    ImgStream content;
    ImgHasher *hasher;
} Reader;

static gssize read_hashed(void *source, void *buffer, gsize size, GError **error)
{
    const Reader *reader = source;
    gssize count = reader->content.read(reader->content.source, buffer, size, error);
    if (count > 0)
        img_hasher_add(reader->hasher, buffer, count);
    return count;
}

/* Before Docker 25, only its content tells which layer a file is. */
static gboolean take_plain(ImgStream content, void *data, GError **error)
{
    Reader *reader = data;
    g_autoptr(ImgHasher) hasher = reader->hasher = img_hasher_new();
    reader->content = content;
    ImgStretch stretch;
    if (!img_spool_append(reader->assembly->spool, (ImgStream){read_hashed, reader}, &stretch,
                          error))
        return FALSE;

    g_autofree char *digest = img_hasher_finish(hasher);
    if (img_list_has(reader->assembly->diff_ids, digest) && !img_stack_find(reader->base, digest))
        img_map_put(reader->assembly->layers, digest, img_layer_new_stored(digest, stretch));
    else if (stretch.size <= JSON_LIMIT)
        img_map_put(reader->small, reader->path, g_memdup2(&stretch, sizeof stretch));
    else
        img_spool_discard(stretch.spool, stretch.offset, stretch.size);
    return TRUE;
}

static gboolean take_file(const char *path, ImgStream content, void *data, GError **error)
{
    Reader *reader = data;
    g_auto(GStrv) hex = img_text_capture("(?:blobs/sha256/)?([0-9a-f]{64})(?:\\.tar)?", path);
    g_autofree char *digest = hex ? g_strconcat("sha256:", hex[0], NULL) : NULL;
    if (reader->base && (img_stack_find(reader->base, digest) ||
                         img_descriptors_find(reader->base->manifest->layers, digest)))
        return TRUE;
    reader->path = path;
    return img_untar_uncompress(content, take_plain, reader, error);
}

static GBytes *load_small(const Reader *reader, const char *path, GError **error)
{
    const ImgStretch *stretch = img_map_find(reader->small, path);
    if (!stretch)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "the engine saved an image without %s",
                             img_text_or(path, "a config"));
    return img_stretch_load(*stretch, error);
}

static gboolean find_config(const Reader *reader, GError **error)
{
    g_autoptr(GBytes) bytes = load_small(reader, "manifest.json", error);
    if (!bytes)
        return FALSE;
    g_autoptr(json_t) images = img_json_parse(bytes, "manifest.json", IMG_ERROR_UNAVAILABLE, error);
    if (!images)
        return FALSE;
    ImgAssembly *assembly = reader->assembly;
    assembly->config =
        load_small(reader, img_json_text(json_array_get(images, 0), "Config"), error);
    if (!assembly->config)
        return FALSE;

    g_autoptr(json_t) config = img_json_parse(assembly->config, "", IMG_ERROR_FAILED, NULL);
    g_autoptr(json_t) wanted = img_json_from_list(assembly->diff_ids);
    if (!json_equal(img_json_get(config, "rootfs", "diff_ids"), wanted))
        return img_fail(error, IMG_ERROR_UNAVAILABLE, "the engine saved another image");
    return TRUE;
}

ImgAssembly *img_saved_read(ImgStream archive, const ImgList *diff_ids, const ImgStack *base,
                            GError **error)
{
    g_autoptr(ImgAssembly) assembly = img_assembly_new_empty(error);
    if (!assembly)
        return NULL;
    img_list_extend(assembly->diff_ids, diff_ids);
    g_autoptr(ImgMap) small = img_map_new_of(g_free);
    Reader reader = {assembly, base, .small = small};
    if (!img_untar_each(archive, take_file, &reader, error) || !find_config(&reader, error))
        return NULL;
    img_list_each (diff_ids, diff_id) {
        if (!img_map_find(assembly->layers, diff_id) && !img_stack_find(base, diff_id))
            return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                                 "the engine saved an image without its layer %s", diff_id);
    }
    return g_steal_pointer(&assembly);
}

/* Keeps, by digest, each blob that is JSON. */
static gboolean take_json(const char *path, ImgStream content, void *texts, GError **error)
{
    g_auto(GStrv) hex = img_text_capture("blobs/sha256/([0-9a-f]{64})", path);
    char first = 0;
    if (!hex || content.read(content.source, &first, 1, NULL) != 1 || first != '{')
        return TRUE;
    g_autofree char *rest = img_stream_read_text(content, JSON_LIMIT, error);
    if (!rest)
        return FALSE;
    g_autofree char *digest = g_strconcat("sha256:", hex[0], NULL);
    char *text = g_strconcat("{", rest, NULL);
    img_map_put(texts, digest, g_bytes_new_take(text, strlen(text)));
    return TRUE;
}

ImgStack *img_saved_read_stack(ImgStream archive, const ImgList *diff_ids, GError **error)
{
    g_autoptr(ImgMap) texts = img_map_new_of(g_bytes_unref);
    if (!img_untar_each(archive, take_json, texts, error))
        return NULL;
    img_map_each (texts, text) {
        g_autoptr(ImgManifest) manifest = img_manifest_new(text->item, NULL);
        GBytes *config =
            manifest && manifest->config ? img_map_find(texts, manifest->config->digest) : NULL;
        g_autoptr(ImgStack) stack = config ? img_stack_new(NULL, manifest, config, NULL) : NULL;
        if (stack && img_stack_common(stack->diff_ids, diff_ids) == MAX(stack->diff_ids->len, 1))
            return g_steal_pointer(&stack);
    }
    return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                         "the engine saved the base without its manifest");
}
