#include "make/hold.h"

#include "engine/fault.h"
#include "make/assemble.h"
#include "make/prepare.h"
#include "plan/variant.h"

enum { ATTEMPTS = 3 };

gboolean img_hold_find_base(const ImgTargetBuilder *builder, ImgTask *task, ImgBase *base,
                            GError **error)
{
    const ImgPin *origin = builder->target->recipe->origin;
    if (!origin)
        return TRUE;
    base->image = img_builder_pull(builder, task, origin, error);
    if (!base->image)
        return FALSE;
    const ImgEngineInfo *info = img_engine_info(builder->engine, task, error);
    if (!info)
        return FALSE;
    if (builder->target->published || info->uses_containerd)
        base->stack = img_hosts_base(builder->hosts, task, origin, NULL);
    return TRUE;
}

/* A known layer may turn out to be gone or damaged. And two runs may build one draft, which the
 * engine can remove for the first just as the second tags it. */
gboolean img_hold_must_repeat(const ImgTargetBuilder *builder, ImgTask *task, const GError *cause,
                              int attempt)
{
    if (img_stocks_take_loss(builder->stocks)) {
        img_task_say(task, IMG_EVENT_STEP, "a known layer is gone or damaged; making it again");
        return TRUE;
    }
    if (!cause || attempt >= ATTEMPTS || !img_fault_is(IMG_FAULT_IMAGE_REMOVED, cause->message))
        return FALSE;
    img_task_say(task, IMG_EVENT_STEP, "the engine has dropped a draft; making it again");
    return TRUE;
}

static char *hold(ImgTargetBuilder *builder, ImgTask *task, gboolean with_wheels, GError **error)
{
    ImgBase base = {0};
    if (!img_builder_start(builder, task, error) ||
        !img_hold_find_base(builder, task, &base, error))
        return NULL;
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) cause = NULL;
        char *name = img_assemble_foundation(builder, task, &base, with_wheels, &cause);
        if (name || !img_hold_must_repeat(builder, task, cause, attempt))
            return name ? name : img_pass_on_null(error, cause);
    }
}

char *img_hold_foundation(ImgTargetBuilder *builder, ImgTask *task, GError **error)
{
    return hold(builder, task, FALSE, error);
}

/* Where the pip step is a part of the draft, the engine builds all as far as that. */
static char *hold_python(ImgTargetBuilder *builder, ImgTask *task, GError **error)
{
    const ImgRecipe *recipe = builder->target->recipe;
    if (recipe->wheels)
        return hold(builder, task, TRUE, error);
    if (!img_builder_start(builder, task, error) ||
        !img_prepare_step(builder, task, recipe->pip, error))
        return NULL;
    g_autoptr(ImgContext) context =
        img_context_for_step(builder->hosts->workspace, recipe, recipe->pip);
    g_autofree char *name = g_strconcat(IMG_LOCAL "foundation:", recipe->key, NULL);
    g_autoptr(ImgLocalImage) image =
        img_builder_run(builder, task, context, name, IMG_BUILD_CACHED, error);
    return image ? g_steal_pointer(&name) : NULL;
}

ImgContext *img_hold_bench(ImgTargetBuilder *builder, ImgTask *task, const GPtrArray *pins,
                           GError **error)
{
    const ImgWorkspace *workspace = builder->hosts->workspace;
    const ImgTarget *target = builder->target;
    g_autoptr(ImgTarget) variant = img_variant_new(workspace, target, target, pins, error);
    if (!variant || !img_builder_start(builder, task, error))
        return NULL;
    ImgTargetBuilder other = *builder;
    other.target = variant;
    g_autofree char *image = hold_python(&other, task, error);
    if (!image)
        return NULL;
    other.target = target->twin;
    g_autofree char *twin = target->twin ? hold(&other, task, FALSE, error) : NULL;
    if (target->twin && !twin) {
        g_prefix_error(error, "its devel twin: ");
        return NULL;
    }
    return img_context_for_bench(workspace, target->recipe, image, twin);
}
