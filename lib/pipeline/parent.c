#include "pipeline/parent.h"

#include "core/text.h"
#include "ledger/promote.h"
#include "oci/ref.h"
#include "pipeline/execute.h"
#include "pipeline/produce.h"
#include "recipe/context.h"
#include "registry/image.h"

#define UNBUILT IMG_LOCAL "parent"

static gpointer plan_confirmed(ImgTask *task, void *data, G_GNUC_UNUSED GError **error)
{
    const ImgPlanner *planner = data;
    return img_plan_new(planner->hosts, task, planner->inputs, planner->plan->spec->parent->name,
                        IMG_PLAN_CONFIRMED);
}

/* The index of the child's platform among the parent's. */
static guint place_of(const ImgPlanner *planner)
{
    const ImgSpec *parent = planner->plan->spec->parent;
    guint place = 0;
    g_ptr_array_find(parent->platforms, parent->platform, &place);
    return place;
}

static const ImgPlan *leaf_of(const ImgPlanner *planner, const ImgPlan *whole)
{
    return whole->members ? whole->members->pdata[place_of(planner)] : whole;
}

/* As it is until a build is chosen. */
static ImgPin *start_pin(const ImgPlan *parent)
{
    ImgPin *pin = img_pin_copy(parent->target.pins->base);
    img_text_assign(&pin->ref, parent->spec->name);
    g_clear_pointer(&pin->digest, g_free);
    g_clear_pointer(&pin->manifest, g_free);
    pin->mirrored = FALSE;
    pin->has_cudnn = img_spec_version(parent->spec, "cudnn") != NULL;
    pin->key = g_strdup(parent->run.key);
    pin->local = g_strconcat(UNBUILT ":", parent->run.key, NULL);
    return pin;
}

static gboolean use_published(const ImgPlanner *planner, const ImgPublished *published,
                              const char *digest, GError **error)
{
    const char *repository = published->destination->repository;
    g_autoptr(ImgRemoteImage) image =
        img_registry_image(published->registry, planner->task, repository, digest,
                           planner->plan->spec->platform, error);
    if (!image)
        return FALSE;
    ImgPin *pin = planner->plan->target.parent;
    g_autofree char *tag = img_published_tag(published, IMG_LATEST);
    g_free(pin->ref);
    pin->ref = img_ref_format(repository, tag);
    pin->digest = g_strdup(image->manifest);
    pin->manifest = g_strdup(image->manifest);
    g_clear_pointer(&pin->local, g_free);
    return TRUE;
}

/* The parent as this run has left it. */
static gboolean use_result(const ImgPlanner *planner, const ImgBuildResult *built, GError **error)
{
    const ImgPlan *parent = built->plan;
    planner->plan->target.awaits_parent = !built->has_passed;
    if (parent->published)
        return use_published(planner, parent->published, built->artifact->digest, error);
    ImgPin *pin = planner->plan->target.parent;
    g_free(pin->local);
    pin->local = g_strconcat(IMG_LOCAL, parent->spec->name, ":", parent->run.key, "-",
                             parent->run.stamp, NULL);
    return TRUE;
}

/* The parent as the registry has it. After a rollback, that is what `latest` names. */
static gboolean use_plan(const ImgPlanner *planner, const ImgPlan *whole, GError **error)
{
    ImgTarget *target = &planner->plan->target;
    const ImgDecision *decision = &leaf_of(planner, whole)->decision;
    const ImgBuild *build = decision->build;
    target->parent_is_held = img_decision_is_held(decision);
    if (target->parent_is_held)
        build = img_ledger_stand_in(whole->published->ledger, &whole->run);
    target->awaits_parent = !target->parent_is_held && decision->action != IMG_ACTION_NONE;
    return !build || !build->digest ||
           use_published(planner, whole->published, build->digest, error);
}

/* @built is the parent's result in this run, or NULL. */
static gboolean choose_build(const ImgPlanner *planner, const ImgPlan *whole,
                             const ImgBuildResult *built, GError **error)
{
    ImgTarget *target = &planner->plan->target;
    target->parent_is_outranked = built && built->is_outranked;
    if (built && built->is_held) {
        target->parent_is_held = TRUE;
        return !built->artifact ||
               use_published(planner, whole->published, built->artifact->digest, error);
    }
    if (built && built->members)
        built = built->members->pdata[place_of(planner)];
    if (built)
        return use_result(planner, built, error);
    return !whole->published || use_plan(planner, whole, error);
}

ImgPin *img_parent_find(const ImgPlanner *planner, GError **error)
{
    ImgHosts *hosts = planner->hosts;
    const char *name = planner->plan->spec->parent->name;
    const ImgBuildResult *built = img_map_find(planner->inputs->parents, name);
    const ImgPlan *whole = built ? built->plan : NULL;
    g_autoptr(ImgPlan) own = NULL;
    g_autofree char *key = g_strconcat("parent ", name, NULL);
    if (!whole && planner->depth >= IMG_PLAN_ACTION)
        whole = img_once(hosts->once, key, planner->task, plan_confirmed, (void *)planner,
                         (GDestroyNotify)img_plan_free, error);
    else if (!whole)
        whole = own = img_plan_new(hosts, planner->task, planner->inputs, name, planner->depth);
    if (!whole)
        return NULL;
    if (whole->error)
        return img_fail_null(error, whole->error->code, "its parent, %s, is refused: %s", name,
                             whole->error->message);
    if (built && built->error)
        return img_fail_null(error, built->error->code, "its parent, %s, %s", name,
                             img_error_status(built->error) == IMG_STATUS_FAILED ? "failed"
                                                                                 : "was stopped");

    const ImgPlan *parent = leaf_of(planner, whole);
    planner->plan->target.parent = start_pin(parent);
    planner->plan->target.parent_plan = g_atomic_rc_box_acquire((gpointer)parent);
    if (!choose_build(planner, whole, built, error))
        return NULL;
    return img_pin_ref(parent->target.pins->base);
}

static gpointer build_unchecked(ImgTask *task, void *data, GError **error)
{
    const ImgPlanBuilder *builder = data;
    ImgHosts *hosts = builder->hosts;
    const ImgPlan *parent = builder->plan->target.parent_plan;
    const char *key = builder->plan->target.parent->key;
    g_autofree char *build = g_strconcat(parent->run.key, "-", parent->run.stamp, NULL);
    g_autoptr(ImgLocalImage) image = img_produce_image(hosts, task, parent, NULL, build, error);
    if (!image || !img_image_tag(builder->engine, task, image->id, UNBUILT, key, error)) {
        g_prefix_error(error, "its parent, %s: ", parent->spec->name);
        return NULL;
    }
    return g_steal_pointer(&image);
}

const ImgLocalImage *img_parent_in_engine(const ImgPlanBuilder *builder, ImgTask *task,
                                          const ImgPin *pin, GError **error)
{
    if (!g_str_has_prefix(pin->local, UNBUILT ":"))
        return img_hosts_pull(builder->hosts, task, IMG_BUILD_ENGINE, pin->local,
                              builder->plan->spec->platform, error);
    return img_once(builder->hosts->once, pin->local, task, build_unchecked, (void *)builder,
                    (GDestroyNotify)img_local_image_free, error);
}
