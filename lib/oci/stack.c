#include "oci/stack.h"

#include "core/text.h"

ImgStack *img_stack_new(const char *repository, const ImgManifest *manifest, GBytes *config,
                        GError **error)
{
    g_autoptr(json_t) written =
        img_json_parse(config, "an image's config", IMG_ERROR_FAILED, error);
    if (!written)
        return NULL;
    ImgStack *stack = img_new(ImgStack, g_strdup(repository), img_manifest_ref(manifest),
                              g_bytes_ref(config), img_list_new(), img_list_new(),
                              img_platform_make(img_json_text(written, "os"),
                                                img_json_text(written, "architecture"),
                                                img_json_text(written, "variant")));

    g_autoptr(ImgList) steps = img_list_new();
    img_json_each (json_object_get(written, "history"), step) {
        if (!img_json_flag(step, "empty_layer"))
            img_list_add(steps, img_text_or(img_json_text(step, "created_by"), ""));
    }
    const json_t *diff_ids = img_json_get(written, "rootfs", "diff_ids");
    img_foreach (const ImgDescriptor *, layer, manifest->layers) {
        const char *diff_id = json_string_value(json_array_get(diff_ids, layer_index));
        img_list_add(stack->diff_ids, img_text_or(diff_id, layer->digest));
        img_list_add(stack->made_by,
                     steps->len == manifest->layers->len ? steps->pdata[layer_index] : "");
    }
    return stack;
}

void img_stack_free(ImgStack *stack)
{
    if (!stack)
        return;
    g_free(stack->repository);
    img_manifest_unref(stack->manifest);
    g_bytes_unref(stack->config);
    img_array_free(stack->diff_ids);
    img_array_free(stack->made_by);
    g_free(stack);
}

const ImgDescriptor *img_stack_find(const ImgStack *stack, const char *diff_id)
{
    img_list_each (stack ? stack->diff_ids : NULL, each) {
        if (img_text_is(each, diff_id))
            return stack->manifest->layers->pdata[each_index];
    }
    return NULL;
}

guint img_stack_common(const ImgList *a, const ImgList *b)
{
    guint count = 0;
    while (img_text_is(img_at(a, count), img_at(b, count)))
        count++;
    return count;
}

static gboolean lies_on_same(const ImgStack *stack, guint index, const ImgStack *before)
{
    return before && index < img_stack_common(stack->diff_ids, before->diff_ids);
}

gboolean img_stack_is_new(const ImgStack *stack, guint index, const ImgStack *before)
{
    const ImgDescriptor *layer = stack->manifest->layers->pdata[index];
    if (img_descriptors_find(stack->manifest->layers, layer->digest) != layer)
        return FALSE;
    if (lies_on_same(stack, index, before))
        return FALSE;
    return !before || !img_descriptors_find(before->manifest->layers, layer->digest);
}

ImgCost img_stack_cost(const ImgStack *stack, const ImgStack *before)
{
    ImgCost cost = {0};
    img_foreach (const ImgDescriptor *, layer, stack->manifest->layers) {
        cost.compressed += layer->size;
        if (img_stack_is_new(stack, layer_index, before))
            cost.to_pull += layer->size;
        if (!lies_on_same(stack, layer_index, before))
            cost.to_pull_classic += layer->size;
    }
    return cost;
}
