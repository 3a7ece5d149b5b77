#include "pipeline/activate.h"

#include "core/text.h"
#include "engine/container.h"
#include "recipe/activation.h"

enum { RECORD_LIMIT = 1 << 20 };

static gboolean read_record(G_GNUC_UNUSED const char *path, ImgStream content, void *variables,
                            GError **error)
{
    g_autofree char *text = img_stream_read_text(content, RECORD_LIMIT, error);
    if (!text)
        return FALSE;
    g_autoptr(ImgList) lines = img_list_split(text, "\n");
    img_list_each (lines, line) {
        g_auto(GStrv) pair = img_text_capture("(\\w+)=(.*)", line);
        if (pair)
            img_map_set(variables, pair[0], pair[1]);
    }
    return TRUE;
}

ImgLocalImage *img_activate_image(const ImgPlanBuilder *builder, ImgTask *task, const char *tag,
                                  GError **error)
{
    g_autoptr(ImgMap) variables = img_map_new();
    if (!img_container_read_files(builder->engine, task, tag, builder->hosts->owner,
                                  IMG_ACTIVATION_RECORD, read_record, variables, error)) {
        g_prefix_error(error, "cannot read what conda's packages set: ");
        return NULL;
    }
    if (img_map_size(variables) == 0)
        return img_image_inspect(builder->engine, task, tag, error);

    g_autoptr(ImgContext) context = img_context_for_variables(
        builder->hosts->workspace, builder->target->recipe, tag, variables);
    return img_builder_run(builder, task, context, tag, IMG_BUILD_CACHED, error);
}
