#include "pipeline/action.h"

#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "pipeline/follow.h"
#include "pipeline/labels.h"
#include "pipeline/signer.h"
#include "pipeline/survey.h"
#include "registry/image.h"
#include "registry/registry.h"

enum { TOLERATED_SKEW_S = 120 };

/* NULL if it cannot be read. */
static ImgRemoteImage *read_image(ImgTask *task, const ImgPlan *plan, const ImgBuild *build)
{
    const ImgPublished *published = plan->published;
    const char *repository = published->destination->repository;
    g_autofree char *tag = img_published_tag(published, build->tag);
    g_autofree char *digest = img_registry_digest(published->registry, task, repository, tag, NULL);
    if (!digest)
        return NULL;
    return img_registry_image(published->registry, task, repository, digest, plan->spec->platform,
                              NULL);
}

gint64 img_action_built_at(const ImgSession *session, ImgTask *task, const ImgPlan *plan,
                           const ImgBuild *build)
{
    gint64 stamped = img_stamp_time(build->stamp);
    if (session->workspace->settings->nightly.max_age < 0 || stamped <= img_clock_now())
        return stamped;
    g_autoptr(ImgRemoteImage) image = read_image(task, plan, build);
    gint64 created = img_clock_parse(img_remote_image_label(image, IMG_LABEL_CREATED));
    return created ? created : stamped;
}

void img_action_outrank_future(ImgRun *run, const ImgLedger *ledger, const ImgSpec *spec,
                               GPtrArray *problems)
{
    gint64 ahead = img_run_outrank_future(run, ledger, img_clock_now());
    if (ahead <= TOLERATED_SKEW_S)
        return;
    g_autofree char *span = img_units_duration(ahead);
    img_problems_add(problems, spec->entry, IMG_PROBLEM_WARNING, "future-stamp",
                     "the stamp %s in its tags is %s in the future: this machine's clock is wrong, "
                     "or that of one that published it was",
                     img_ledger_newest_stamp(ledger), span);
}

/* The newest build, or for a member the newest of the last few that has its platform. */
static ImgRemoteImage *read_previous(ImgTask *task, const ImgPlan *plan)
{
    img_foreach (const ImgBuild *, build, plan->published->ledger->builds) {
        ImgRemoteImage *image = read_image(task, plan, build);
        if (image || !plan->run.is_member || build_index > plan->spec->platforms->len)
            return image;
    }
    return NULL;
}

/* A new key is explained by the inputs that the newest build recorded in a label. */
static char *explain(ImgTask *task, const ImgPlan *plan)
{
    const ImgBuild *previous = img_at(plan->published->ledger->builds, 0);
    if (plan->decision.reason != IMG_REASON_NEW_KEY || !previous)
        return img_decision_explain(&plan->decision);
    g_autoptr(ImgRemoteImage) image = read_previous(task, plan);
    if (!image && plan->run.is_member)
        return img_decision_explain(&plan->decision);
    g_autoptr(ImgMap) inputs =
        img_labels_read_inputs(img_remote_image_label(image, IMG_LABEL_INPUTS));
    g_autofree char *change =
        inputs ? img_recipe_explain_change(inputs, plan->target.recipe->inputs) : NULL;
    return g_strdup(img_text_or(change, "recipe changed"));
}

/* What cannot be read is taken to be right, so that a registry's bad moment rebuilds nothing. */
static gboolean has_parent_moved(ImgTask *task, const ImgPlan *plan, const ImgBuild *build)
{
    const ImgPin *parent = plan->target.parent;
    if (!parent || parent->local)
        return parent != NULL;
    g_autoptr(ImgRemoteImage) image = read_image(task, plan, build);
    return image &&
           !img_text_is(img_remote_image_label(image, IMG_LABEL_BASE_DIGEST), parent->digest);
}

ImgDecision img_action_decide(const ImgSession *session, ImgTask *task, const ImgPlan *plan,
                              const ImgPublished *published, const ImgRun *run)
{
    ImgCircumstances circumstances = {.max_age = session->workspace->settings->nightly.max_age,
                                      .rebuild = img_session_rebuilds(session, plan->spec),
                                      .gpu_off = session->gpu_policy == IMG_GPU_OFF,
                                      .at_revision = session->options.at_revision};
    const ImgBuild *usable = img_ledger_usable(published->ledger, run->key, run->checks);
    if (usable) {
        circumstances.built_at = img_action_built_at(session, task, plan, usable);
        circumstances.parent_moved = has_parent_moved(task, plan, usable);
        img_signer_look(session, task, published, usable, &circumstances);
    }
    circumstances.now = img_clock_now();
    return img_ledger_decide(published->ledger, run, &circumstances);
}

void img_action_check_tags(const ImgSession *session, ImgTask *task, ImgPlan *plan)
{
    const ImgList *tags = img_catalog_tags(session->workspace->catalog, plan->spec->name);
    gboolean may_matter = plan->decision.reason == IMG_REASON_UP_TO_DATE && !plan->run.is_member &&
                          !session->options.at_revision;
    if (may_matter && tags && !img_follow_is_current(task, plan->published, tags))
        plan->decision.reason = IMG_REASON_UNTAGGED;
}

/* A member has no <key> by which to find it in a list that is old. But its index names it. */
static gboolean find_member(ImgTask *task, ImgPlan *plan, GError **error)
{
    const ImgLedger *ledger = plan->published->ledger;
    const ImgBuild *latest = img_ledger_latest(ledger);
    g_autoptr(ImgRemoteImage) image =
        plan->run.is_member && latest ? read_image(task, plan, latest) : NULL;
    const char *id = img_remote_image_label(image, IMG_LABEL_BUILD);
    if (!img_tag_is_build(id) || img_ledger_build(ledger, id))
        return TRUE;
    return img_survey_build(&(ImgSurvey){task, plan->published, &plan->run}, id, error);
}

gboolean img_action_choose(const ImgSession *session, ImgTask *task, ImgPlan *plan,
                           ImgPlanDepth depth, GError **error)
{
    const ImgLedger *ledger = plan->published->ledger;
    ImgRun *run = &plan->run;
    run->short_stamps = plan->published->destination->short_stamps;
    img_run_recall_gpu(run, ledger);
    gboolean list_suffices = depth < IMG_PLAN_CONFIRMED && img_ledger_is_settled(ledger, run);
    if (!list_suffices && !img_survey_confirm_run(task, plan->published, run, error))
        return FALSE;
    if (!find_member(task, plan, error))
        return FALSE;
    img_action_outrank_future(run, ledger, plan->spec, plan->problems);
    plan->latest = img_ledger_latest(ledger);
    plan->last_bad = img_ledger_last_bad(ledger, run);

    plan->decision = img_action_decide(session, task, plan, plan->published, run);
    img_action_check_tags(session, task, plan);
    plan->reason = explain(task, plan);
    return TRUE;
}
