#include "make/solution.h"

#include "core/text.h"
#include "engine/container.h"
#include "make/hold.h"
#include "make/prepare.h"
#include "make/steprun.h"
#include "make/uv.h"

static ImgContext *describe_step(ImgTargetBuilder *builder, ImgTask *task,
                                 const ImgPackageStep *step, GError **error)
{
    const ImgWorkspace *workspace = builder->hosts->workspace;
    const ImgRecipe *recipe = builder->target->recipe;
    if (step == recipe->pip && !step->set && builder->target->twin) {
        g_autoptr(GPtrArray) none = g_ptr_array_new();
        return img_hold_bench(builder, task, none, error);
    }
    if (step == recipe->wheels) {
        g_autofree char *image = img_hold_foundation(builder, task, error);
        return image ? img_context_for_wheels(workspace, recipe, image) : NULL;
    }
    if (!img_builder_start(builder, task, error) || !img_prepare_step(builder, task, step, error))
        return NULL;
    return img_context_for_step(workspace, recipe, step);
}

gboolean img_make_solution(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                           const ImgPackageStep *step, const ImgFileSet *orders,
                           const ImgPackageSet *only, ImgSolutionReader reader, GError **error)
{
    g_autoptr(ImgStocks) stocks = img_stocks_new(hosts, task, target, TRUE);
    ImgTargetBuilder builder = {hosts, target, .stocks = stocks};
    g_autoptr(ImgContext) context = describe_step(&builder, task, step, error);
    if (!context)
        return FALSE;
    img_context_keep_solution(context);
    img_fileset_add_all(context->files, orders);
    context->only = only;
    g_autofree char *nonce = g_uuid_string_random(),
                    *tag = g_strconcat(IMG_LOCAL "solution:", nonce, NULL);
    g_autoptr(ImgLocalImage) image = img_builder_run(
        &builder, task, context, tag, step->part ? IMG_BUILD_PART : IMG_BUILD_CACHED, error);
    if (!image)
        return FALSE;
    gboolean is_read = img_container_read_files(builder.engine, task, tag, hosts->owner, IMG_SOLVED,
                                                reader.take, reader.data, error);
    img_image_remove(builder.engine, NULL, tag);
    return is_read;
}

typedef struct {
    ImgHosts *hosts;
    const char *arch;
    char *pins; /* NULL unless it has solved. */
} Quick;

static void take_report(const char *name, ImgFileTree *reported, void *data)
{
    Quick *quick = data;
    g_autoptr(ImgFileTree) tree = reported;
    const ImgNode *pins = img_filetree_find(tree, "pins.tsv"),
                  *uv = img_filetree_find(tree, IMG_UV_WHEEL);
    if (uv)
        img_uv_keep(quick->hosts, quick->arch,
                    img_stretch_stream(&(ImgStretch){uv->spool, uv->offset, uv->size}));
    g_autoptr(GBytes) content = img_text_is(name, "solved") ? img_filetree_load(pins, NULL) : NULL;
    if (pins && content)
        img_text_assign(&quick->pins, g_bytes_get_data(content, NULL));
}

char *img_make_quick_solution(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                              const ImgFileSet *orders, GError **error)
{
    g_autoptr(ImgStocks) stocks = img_stocks_new(hosts, task, target, TRUE);
    ImgTargetBuilder builder = {hosts, target, .stocks = stocks};
    g_autofree char *image = img_hold_foundation(&builder, task, error);
    if (!image)
        return NULL;
    g_autoptr(ImgContext) context = img_context_for_wheels(hosts->workspace, target->recipe, image);
    img_fileset_add_all(context->files, orders);
    Quick quick = {hosts, target->spec->arch, NULL};
    g_autoptr(GError) cause = NULL;
    if (!img_step_run(&builder, task, context, image, take_report, &quick, &cause))
        img_task_say(task, IMG_EVENT_OUTPUT, "uv cannot be run: %s", cause->message);
    g_autofree char *pins = quick.pins;
    return img_task_check(task, error) ? g_steal_pointer(&pins) : NULL;
}
