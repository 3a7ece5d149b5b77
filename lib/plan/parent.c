#include "plan/parent.h"

#include "core/text.h"
#include "ledger/promote.h"
#include "registry/image.h"

ImgParent *img_parent_of_plan(const ImgPlan *plan, const ImgPlatform *platform)
{
    guint place = 0;
    g_ptr_array_find(plan->spec->platforms, platform, &place);
    ImgParent *parent = img_parent_new(plan->targets->pdata[place]);
    if (plan->error)
        g_set_error(&parent->error, IMG_ERROR, plan->error->code, "is refused: %s",
                    plan->error->message);
    if (plan->error || !plan->published)
        return parent;

    const ImgDecision *decision = &parent->target->decision;
    parent->is_held = img_decision_is_held(decision);
    parent->is_unproven = !parent->is_held && decision->action != IMG_ACTION_NONE;
    const ImgBuild *build = decision->build;
    if (parent->is_held)
        build = img_ledger_stand_in(plan->published->ledger, &plan->run);
    parent->digest = g_strdup(build ? build->digest : NULL);
    return parent;
}

ImgPin *img_parent_pin(const ImgParent *parent, const char *role, ImgTask *task, GError **error)
{
    const ImgTarget *target = parent->target;
    if (parent->error)
        return img_fail_null(error, parent->error->code, "%s, %s, %s", role, target->spec->name,
                             parent->error->message);
    g_autoptr(ImgPin) pin = img_pin_copy(target->pins->base);
    g_clear_pointer(&pin->digest, g_free);
    g_clear_pointer(&pin->manifest, g_free);
    pin->mirrored = FALSE;
    pin->has_cudnn = img_spec_version(target->spec, "cudnn") != NULL;
    pin->key = g_strdup(target->run.key);
    if (!parent->digest) {
        img_text_assign(&pin->ref, target->spec->name);
        pin->local = img_target_local_tag(target);
        return g_steal_pointer(&pin);
    }

    const ImgPublished *published = target->published;

    g_autoptr(ImgRemoteImage) image =
        img_published_image(published, task, parent->digest, target->spec->platform, error);
    if (!image)
        return NULL;
    g_free(pin->ref);
    pin->ref = img_published_reference(published, IMG_LATEST);
    pin->digest = g_strdup(image->manifest);
    pin->manifest = g_strdup(image->manifest);
    return g_steal_pointer(&pin);
}
