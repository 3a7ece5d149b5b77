#include "make/ahead.h"

struct ImgAhead {
    const ImgTargetBuilder *builder;
    ImgTask *task;
    const ImgBase *base;
    const ImgFoundation *foundation;
    ImgList *tags;
    ImgFileTree *tree; /* NULL until a wheel is added. */
    ImgAssembly *lowest;
};

ImgAhead *img_ahead_new(const ImgTargetBuilder *builder, ImgTask *task, const ImgBase *base,
                        const ImgFoundation *foundation)
{
    return img_new(ImgAhead, builder, task, base, foundation, .tags = img_list_new());
}

void img_ahead_add(ImgAhead *ahead, const ImgStock *wheel)
{
    if (!ahead->tree)
        ahead->tree = img_filetree_copy(ahead->foundation->tree, NULL);
    if (ahead->tree)
        img_filetree_lay_beside(ahead->tree, wheel->tree, ahead->foundation->listing);
}

static void load_or_push(gsize index, void *data)
{
    const ImgAhead *ahead = data;
    const ImgTargetBuilder *builder = ahead->builder;
    if (index > 0) {
        builder->options.meanwhile(builder->hosts, ahead->task, builder->target, ahead->lowest);
        return;
    }
    g_autofree char *build = img_target_build(builder->target);
    img_list_addf(ahead->tags, IMG_LOCAL IMG_DRAFT_AHEAD "%s:%s-%u", builder->target->spec->name,
                  build, ahead->tags->len);
    g_autoptr(GError) ignored = NULL;
    img_local_image_free(img_foundation_load_over(builder, ahead->task, ahead->base, ahead->lowest,
                                                  ahead->tags->pdata[ahead->tags->len - 1],
                                                  &ignored));
}

void img_ahead_send(ImgAhead *ahead)
{
    if (!ahead->tree)
        return;
    ImgAssemblyRequest request = {ahead->tree,
                                  ahead->base->image->layers,
                                  ahead->base->stack,
                                  ahead->foundation->settings,
                                  .created = IMG_ASSEMBLY_TIMELESS,
                                  .only_large = TRUE};
    g_autoptr(GError) ignored = NULL;
    g_autoptr(ImgAssembly) lowest = ahead->lowest =
        img_assembly_new(ahead->task, &request, &ignored);
    guint count = ahead->builder->options.meanwhile ? 2 : 1;
    if (lowest)
        img_parallel(count, count, load_or_push, ahead);
}

void img_ahead_free(ImgAhead *ahead)
{
    if (!ahead)
        return;
    img_list_each (ahead->tags, tag)
        img_image_remove(ahead->builder->engine, NULL, tag);
    img_array_free(ahead->tags);
    img_filetree_unref(ahead->tree);
    g_free(ahead);
}
