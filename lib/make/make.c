#include "make/make.h"

#include "engine/fault.h"
#include "make/assemble.h"
#include "make/compiled.h"
#include "make/hold.h"
#include "make/malice.h"
#include "make/prepare.h"
#include "make/solver.h"
#include "plan/labels.h"

/* A parent or a donor that a target names by its tag in the engine. */
typedef struct {
    ImgHosts *hosts;
    ImgMakeOptions options;
    const char *role;
    const ImgTarget *target;
    const ImgPin *pin;
} Needed;

static gpointer make_needed(ImgTask *task, void *data, GError **error)
{
    const Needed *needed = data;
    const ImgSpec *spec = needed->target->spec;
    ImgHosts *hosts = needed->hosts;
    ImgEngine *engine = img_hosts_engine(hosts, task, IMG_BUILD_ENGINE, spec->platform, error);
    if (!engine)
        return NULL;
    g_autoptr(ImgLocalImage) present = img_image_inspect(engine, task, needed->pin->local, NULL);
    if (present)
        return IMG_ONCE_YES;
    if (img_target_to_solve(needed->target))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "%s, %s, is not locked as it asks; run 'imgctl lock'", needed->role,
                             spec->name);

    ImgMakeOptions options = needed->options;
    options.meanwhile = NULL;
    g_autoptr(ImgImage) image = img_make(hosts, task, needed->target, options);
    if (img_error_pass_copy(image->error, error))
        return IMG_ONCE_YES;
    g_prefix_error(error, "%s, %s: ", needed->role, spec->name);
    return NULL;
}

static gboolean obtain_needed(ImgTask *task, Needed needed, GError **error)
{
    return !needed.pin->local ||
           img_once(needed.hosts->once, needed.pin->local, task, make_needed, &needed, NULL, error);
}

gboolean img_make_parent(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                         ImgMakeOptions options, GError **error)
{
    if (!target->parent_pin)
        return TRUE;
    return obtain_needed(
        task, (Needed){hosts, options, IMG_AS_PARENT, target->parent->target, target->parent_pin},
        error);
}

static gboolean obtain_donors(const ImgTargetBuilder *builder, ImgTask *task, GError **error)
{
    img_map_each (builder->target->donors, pair) {
        const ImgParent *donor = pair->item;
        const ImgPin *pin = img_map_find(builder->target->donor_pins, pair->key);
        if (!obtain_needed(
                task, (Needed){builder->hosts, builder->options, IMG_AS_DONOR, donor->target, pin},
                error) ||
            !img_builder_pull(builder, task, pin, error))
            return FALSE;
    }
    return TRUE;
}

ImgTarget *img_make_settle(ImgTargetBuilder *builder, ImgTask *task, GError **error)
{
    const ImgTarget *target = builder->target;
    const ImgRecipe *recipe = target->recipe;
    const ImgPackageStep *last = recipe->pip ? recipe->pip : recipe->python;
    gboolean is_locked = last && last->set;
    if (!img_malice_check(builder->hosts, task, target, error))
        return NULL;
    if (!recipe->needs_pins || (is_locked && recipe->compilations->len == 0))
        return img_target_ref(target);
    if (!img_make_parent(builder->hosts, task, target, builder->options, error))
        return NULL;
    g_autoptr(ImgTarget) solved = is_locked
                                      ? img_target_ref(target)
                                      : img_solver_solve_now(builder->hosts, task, target, error);
    if (!solved || (!is_locked && !img_malice_check(builder->hosts, task, solved, error)))
        return NULL;
    return img_compiled_settle(builder, task, target, solved, error);
}

static ImgLocalImage *build_plainly(const ImgTargetBuilder *builder, ImgTask *task,
                                    const ImgImage *made, const char *tag, GError **error)
{
    const ImgWorkspace *workspace = builder->hosts->workspace;
    const ImgTarget *target = builder->target;
    if (!img_prepare_all(builder, task, error))
        return NULL;
    g_autofree char *build = img_target_build(target);
    g_autoptr(ImgMap) labels = img_labels_of_target(workspace, made->target, build);
    g_autoptr(ImgContext) context = img_context_for_image(workspace, target->recipe, labels);
    gboolean is_own = target->recipe->own_dockerfile;
    ImgBuildMode mode = target->decision.refresh && is_own ? IMG_BUILD_UNCACHED : IMG_BUILD_CACHED;
    ImgLocalImage *image = img_builder_run(builder, task, context, tag, mode, error);
    if (!image && is_own && img_fault_is(IMG_FAULT_COPY_SOURCE_MISSING, (*error)->message))
        img_error_append(
            error, "\nPaths start at the entry's `context`, by default the Dockerfile's folder.");
    return image;
}

static gboolean settle_and_assemble(ImgTargetBuilder *builder, ImgTask *task, const ImgBase *base,
                                    ImgImage *made, GError **error)
{
    builder->target = made->target;
    img_target_unref(made->settled);
    made->settled = img_make_settle(builder, task, error);
    if (!made->settled)
        return FALSE;
    builder->target = made->settled;
    return img_assemble(builder, task, base, made, error);
}

static gboolean assemble_soundly(ImgTargetBuilder *builder, ImgTask *task, const ImgBase *base,
                                 ImgImage *made, GError **error)
{
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) cause = NULL;
        gboolean is_done = settle_and_assemble(builder, task, base, made, &cause);
        if (!img_hold_must_repeat(builder, task, cause, attempt))
            return is_done || img_pass_on(error, cause);
        g_clear_pointer(&made->local, img_local_image_free);
        g_clear_pointer(&made->assembly, img_assembly_free);
    }
}

static gboolean make(ImgTargetBuilder *builder, ImgTask *task, ImgImage *made, GError **error)
{
    const ImgTarget *target = builder->target;
    const ImgLeaks *secrets = img_stocks_secrets(builder->stocks);
    ImgBase base = {0};
    if (!obtain_donors(builder, task, error) ||
        !img_make_parent(builder->hosts, task, target, builder->options, error) ||
        !img_builder_start(builder, task, error))
        return FALSE;
    gboolean is_own = target->recipe->own_dockerfile;
    if ((!is_own || !img_leaks_is_empty(secrets)) &&
        !img_hold_find_base(builder, task, &base, error))
        return FALSE;
    if (!is_own && !assemble_soundly(builder, task, &base, made, error))
        return FALSE;
    if (made->local)
        return TRUE;

    g_autofree char *tag = img_target_local_tag(target);
    made->local = build_plainly(builder, task, made, tag, error);
    if (!made->local || img_leaks_is_empty(secrets))
        return made->local != NULL;

    /* The layers that are read to look for secrets are kept for the push. */
    made->assembly = img_extract_layers(builder->engine, task, made->local, base.stack, error);
    if (!made->assembly)
        return FALSE;
    img_list_each (base.image ? base.image->layers : NULL, diff_id)
        img_map_remove(made->assembly->layers, diff_id);
    if (img_leaks_check(secrets, task, made->assembly, error))
        return TRUE;
    img_image_remove(builder->engine, task, tag);
    return FALSE;
}

ImgImage *img_make(ImgHosts *hosts, ImgTask *task, const ImgTarget *target, ImgMakeOptions options)
{
    gint64 began = g_get_monotonic_time();
    ImgImage *image =
        img_new(ImgImage, .target = target, .settled = img_target_ref(target),
                .stocks = img_stocks_new(hosts, task, target, target->published != NULL));
    g_autoptr(ImgMap) compiled = img_map_new_of(NULL);
    ImgTargetBuilder builder = {hosts, target, options, image->stocks, .compiled = compiled};
    if (!make(&builder, task, image, &image->error))
        g_clear_pointer(&image->local, img_local_image_free);

    /* Building is what no other stage has counted. */
    for (ImgStage stage = 0; stage < IMG_STAGES; stage++)
        began += image->timings.microseconds[stage];
    img_timings_add(&image->timings, IMG_STAGE_BUILD, began);
    return image;
}

void img_image_free(ImgImage *image)
{
    img_local_image_free(image->local);
    img_assembly_free(image->assembly);
    img_stocks_free(image->stocks);
    img_target_unref(image->settled);
    g_clear_error(&image->error);
    g_free(image);
}
