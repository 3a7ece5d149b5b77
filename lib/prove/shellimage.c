#include "prove/shellimage.h"

#include "core/text.h"
#include "make/make.h"
#include "oci/ref.h"
#include "prove/examine.h"
#include "recipe/context.h"

void img_shell_image_clear(ImgShellImage *found)
{
    img_local_image_free(found->local);
    g_free(found->origin);
    img_failed_step_free(found->failed_step);
    g_clear_pointer(&found->plan, img_plan_free);
    img_spec_free(found->own_spec);
}

static gboolean inspect(ImgHosts *hosts, ImgTask *task, const char *image, ImgShellImage *found,
                        GError **error)
{
    ImgEngine *engine = img_hosts_engine(hosts, task, found->role, found->platform, error);
    if (engine)
        found->local = img_image_inspect(engine, task, image, error);
    return found->local != NULL;
}

static gboolean find_foreign(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                             const char *image, const char *as, ImgShellImage *found,
                             GError **error)
{
    g_auto(ImgExamination) examination = {0};
    if (!img_examine_obtain(hosts, task, inputs, image, as, &examination, error))
        return FALSE;
    found->role = IMG_TEST_ENGINE;
    found->platform = img_at(inputs->platforms, 0);
    found->spec = found->own_spec = g_steal_pointer(&examination.spec);
    found->origin = g_strdup(examination.source);
    return inspect(hosts, task, examination.image->id, found, error);
}

/* Sets *@build to the engine's newest of the target's key, if it has any. */
static gboolean find_in_engine(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                               char **build, GError **error)
{
    ImgEngine *engine =
        img_hosts_engine(hosts, task, IMG_BUILD_ENGINE, target->spec->platform, error);
    g_autoptr(ImgList) tags = engine ? img_image_list_tags(engine, task, error) : NULL;
    g_autofree char *start = g_strconcat(IMG_LOCAL, target->spec->name, ":", target->run.key, NULL);
    img_list_each (tags, tag) {
        const char *id = g_str_has_prefix(tag, start) ? strrchr(tag, ':') + 1 : NULL;
        if (img_tag_is_build(id) && g_strcmp0(id, *build) > 0)
            img_text_assign(build, id);
    }
    return tags != NULL;
}

static gboolean build_now(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                          ImgShellImage *found, GError **error)
{
    img_task_say(task, IMG_EVENT_STAGE, "build");
    g_autoptr(ImgImage) image =
        img_make(hosts, task, target, (ImgMakeOptions){.failed_step = &found->failed_step});
    if (found->failed_step)
        return inspect(hosts, task, found->failed_step->image, found, error);
    if (!img_error_pass_copy(image->error, error))
        return FALSE;
    g_autofree char *build = img_target_build(target);
    found->origin = g_strconcat("the new build ", build, NULL);
    return inspect(hosts, task, image->local->id, found, error);
}

static gboolean pull(ImgHosts *hosts, ImgTask *task, const ImgTarget *target, const char *build,
                     ImgShellImage *found, GError **error)
{
    const ImgBuild *known =
        target->published ? img_ledger_build(target->published->ledger, build) : NULL;
    if (!known)
        return img_fail(error, IMG_ERROR_NOT_FOUND, "%s has no published build %s",
                        target->spec->name, build);
    const char *repository = target->published->destination->repository;
    g_autofree char *tag = img_published_tag(target->published, known->tag);
    g_autofree char *ref = img_ref_format(repository, img_text_or(known->digest, tag));
    found->role = IMG_TEST_ENGINE;
    found->origin = g_strconcat("the published build ", build, NULL);
    const ImgLocalImage *image =
        img_hosts_pull(hosts, task, found->role, ref, found->platform, error);
    return image && inspect(hosts, task, image->id, found, error);
}

static gboolean find_build(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                           ImgShellImage *found, GError **error)
{
    if (target->is_rebuilt)
        return build_now(hosts, task, target, found, error);
    g_autofree char *local = NULL;
    if (!find_in_engine(hosts, task, target, &local, error))
        return FALSE;

    const ImgBuild *published =
        target->published ? img_ledger_newest(target->published->ledger, target->run.key) : NULL;
    int order = g_strcmp0(local, published ? published->id : NULL);
    gboolean is_outdated = published && target->decision.action == IMG_ACTION_BUILD &&
                           target->decision.reason != IMG_REASON_FAILED;
    if ((!local && !published) || (is_outdated && order <= 0))
        return build_now(hosts, task, target, found, error);
    if (published &&
        (order < 0 || (order == 0 && img_hosts_test_elsewhere(hosts, found->platform))))
        return pull(hosts, task, target, published->id, found, error);
    g_autofree char *tag = g_strconcat(IMG_LOCAL, target->spec->name, ":", local, NULL);
    found->origin = g_strconcat("the build ", local, NULL);
    return inspect(hosts, task, tag, found, error);
}

/* What was never pushed can be looked into while the registry is down. */
static ImgPlan *make_plan(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                          const char *name)
{
    if (!img_destination_is_set(hosts->workspace->settings))
        return img_plan(hosts, task, inputs, name, IMG_PLAN_RECIPE);
    g_autoptr(ImgPlan) plan = img_plan(hosts, task, inputs, name, IMG_PLAN_CONFIRMED);
    if (img_error_status(plan->error) != IMG_STATUS_UNAVAILABLE)
        return g_steal_pointer(&plan);
    img_task_say(task, IMG_EVENT_NOTE, "what is published is not looked at: %s",
                 plan->error->message);
    return img_plan(hosts, task, inputs, name, IMG_PLAN_RECIPE);
}

gboolean img_shell_image_find(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                              const ImgShellRequest *request, ImgShellImage *found, GError **error)
{
    const char *image = request->image, *as = request->as;
    const ImgPlatform *platform = NULL;
    if (!img_inputs_one_platform(inputs, &platform, error))
        return FALSE;
    g_autofree char *name = img_catalog_fold(image);
    if (as || !img_catalog_is_bare_name(name))
        return find_foreign(hosts, task, inputs, image, as, found, error);
    found->plan = make_plan(hosts, task, inputs, name);
    if (!img_plan_accept(found->plan, error))
        return FALSE;
    const ImgTarget *target = img_plan_chosen(inputs, found->plan, error);
    if (!target)
        return FALSE;
    found->platform = target->spec->platform;
    found->spec = target->spec;
    if (request->build)
        return pull(hosts, task, target, request->build, found, error);
    return find_build(hosts, task, target, found, error);
}
