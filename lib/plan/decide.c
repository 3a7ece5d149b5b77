#include "plan/decide.h"

#include "plan/labels.h"

#include "core/clock.h"
#include "core/json.h"
#include "core/text.h"
#include "core/units.h"
#include "ledger/labels.h"
#include "published/awaited.h"
#include "published/lacks.h"
#include "published/survey.h"
#include "registry/image.h"

enum { TOLERATED_SKEW_S = 120 };

/* NULL if it cannot be read. */
static ImgRemoteImage *read_image(ImgTask *task, const ImgTarget *target, const ImgBuild *build)
{
    const ImgPublished *published = target->published;
    g_autofree char *digest = NULL;
    img_published_ask(published->registry, task, published->destination, build->tag, &digest, NULL);
    return digest ? img_published_image(published, task, digest, target->spec->platform, NULL)
                  : NULL;
}

gint64 img_decide_built_at(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                           const ImgBuild *build)
{
    gint64 stamped = img_stamp_time(build->stamp);
    if (hosts->workspace->settings->nightly.max_age < 0 || stamped <= img_clock_now())
        return stamped;
    g_autoptr(ImgRemoteImage) image = read_image(task, target, build);
    gint64 created = img_clock_parse(img_remote_image_label(image, IMG_LABEL_CREATED));
    return created ? created : stamped;
}

gboolean img_decide_is_too_old(const ImgSettings *settings, const ImgRun *run, gint64 made)
{
    return img_action_is_too_old(made, settings->nightly.max_age, run->started, img_clock_now());
}

void img_decide_outrank_future(ImgRun *run, const ImgLedger *ledger, const ImgSpec *spec,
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

/* The newest build, or in an index the newest of the last few that has its platform. */
static ImgRemoteImage *read_previous(ImgTask *task, const ImgTarget *target)
{
    img_foreach (const ImgBuild *, build, target->published->ledger->builds) {
        ImgRemoteImage *image = read_image(task, target, build);
        if (image || !target->run.in_index || build_index > target->spec->platforms->len)
            return image;
    }
    return NULL;
}

static char *name_awaited(const GPtrArray *machines)
{
    GString *text = g_string_new("awaits ");
    img_foreach (const ImgMachine *, machine, machines)
        g_string_append_printf(text, "%s%s", machine_index > 0 ? ", " : "", machine->name);
    return g_string_free(text, FALSE);
}

/* A new key is explained by the inputs that the newest build recorded in a label. */
static char *explain(ImgTask *task, const ImgTarget *target)
{
    const ImgBuild *previous = img_at(target->published->ledger->builds, 0);
    if (target->decision.reason == IMG_REASON_AWAITS_GPU && img_count(target->awaits) > 0)
        return name_awaited(target->awaits);
    if (target->decision.reason != IMG_REASON_NEW_KEY || !previous)
        return img_decision_explain(&target->decision);
    g_autoptr(ImgRemoteImage) image = read_previous(task, target);
    if (!image && target->run.in_index)
        return img_decision_explain(&target->decision);
    g_autoptr(ImgMap) inputs =
        img_json_text_to_map(img_remote_image_label(image, IMG_LABEL_INPUTS));
    g_autofree char *change =
        inputs ? img_recipe_explain_change(inputs, target->recipe->inputs) : NULL;
    return g_strdup(img_text_or(change, "recipe changed"));
}

/* What cannot be read is taken to be right, so that a registry's bad moment rebuilds nothing. */
static gboolean has_parent_moved(ImgTask *task, const ImgTarget *target, const ImgBuild *build)
{
    const ImgPin *parent = target->parent_pin;
    if (!parent || parent->local)
        return parent != NULL;
    g_autoptr(ImgRemoteImage) image = read_image(task, target, build);
    return image &&
           !img_text_is(img_remote_image_label(image, IMG_LABEL_BASE_DIGEST), parent->digest);
}

static gboolean has_donor_moved(ImgTask *task, const ImgTarget *target, const ImgBuild *build)
{
    g_autofree char *copied = img_labels_of_donors(target);
    g_autoptr(ImgRemoteImage) image = copied ? read_image(task, target, build) : NULL;
    return image && !img_text_is(img_remote_image_label(image, IMG_LABEL_COPIED), copied);
}

/* Whether its entry or its files have changed since its newest build. Its locked packages do not
 * count: they were chosen to suit the parent that the catalog describes. */
static gboolean is_edited(ImgTask *task, const ImgTarget *target)
{
    g_autoptr(ImgRemoteImage) image = read_previous(task, target);
    g_autoptr(ImgMap) before =
        img_json_text_to_map(img_remote_image_label(image, IMG_LABEL_INPUTS));
    if (!before)
        return TRUE;
    g_autoptr(ImgMap) now = img_map_copy(target->recipe->inputs);
    g_autoptr(ImgList) others = img_list_of("parent");
    img_foreach (const ImgPackageStep *, step, target->recipe->package_steps) {
        if (!step->set)
            continue;
        img_list_addf(others, "locked packages of %s", step->id);
        img_list_addf(others, "component %s", step->id);
    }
    img_list_each (others, input) {
        img_map_remove(before, input);
        img_map_remove(now, input);
    }
    return !img_map_equal(before, now);
}

static gboolean is_back_with_parent(ImgTask *task, const ImgTarget *target, const ImgLedger *ledger)
{
    const ImgBuild *latest = img_ledger_latest(ledger);
    if (!(target->parent && target->parent->is_held) || target->run.at_revision || !latest ||
        latest->held)
        return FALSE;
    return !has_parent_moved(task, target, latest) && !is_edited(task, target);
}

ImgDecision img_decide_again(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                             const ImgPublished *published, const ImgRun *run)
{
    ImgCircumstances circumstances = {.max_age = hosts->workspace->settings->nightly.max_age,
                                      .rebuild = target->is_rebuilt,
                                      .gpu_off = hosts->gpu_policy == IMG_GPU_OFF,
                                      .back_with_parent =
                                          is_back_with_parent(task, target, published->ledger)};
    const ImgBuild *usable = img_ledger_usable(published->ledger, run->key, run->checks);
    if (usable) {
        circumstances.built_at = img_decide_built_at(hosts, task, target, usable);
        circumstances.parent_moved = has_parent_moved(task, target, usable);
        circumstances.donor_moved = has_donor_moved(task, target, usable);
        ImgLacks lacks = img_lacks_find(hosts, task, published, usable);
        circumstances.unknown_origin = lacks.origin;
        circumstances.is_unsigned = lacks.signature;
        circumstances.lacks_evidence = lacks.evidence;
    }
    circumstances.now = img_clock_now();
    return img_ledger_decide(published->ledger, run, &circumstances);
}

/* What the key did not build it will never sign. An index has no builder of its own. */
gboolean img_decide_is_proven(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                              const ImgRun *run, const ImgBuild *build)
{
    if (!img_run_is_among(run, build->passed))
        return FALSE;
    ImgLacks lacks = img_lacks_find(hosts, task, published, build);
    return !lacks.evidence && (!lacks.signature || (lacks.origin && run->platform));
}

/* What has become of a child's parent is in no tag of the child's. */
gboolean img_decide_trusts_list(const ImgSpec *spec, const ImgLedger *ledger, const ImgRun *run,
                                ImgPlanDepth depth)
{
    return depth < IMG_PLAN_CONFIRMED && !spec->parent && img_ledger_is_settled(ledger, run);
}

/* An old list may lack the target's image that `latest` holds, which need not be the newest. */
static gboolean find_image_of_latest(ImgTask *task, ImgTarget *target, GError **error)
{
    const ImgLedger *ledger = target->published->ledger;
    const ImgBuild *latest = img_ledger_latest(ledger);
    g_autoptr(ImgRemoteImage) image =
        target->run.in_index && latest ? read_image(task, target, latest) : NULL;
    const char *id = img_remote_image_label(image, IMG_LABEL_BUILD);
    if (!img_tag_is_build(id) || img_ledger_build(ledger, id))
        return TRUE;
    return img_survey_build(&(ImgSurvey){task, target->published, &target->run}, id, error);
}

void img_decide_awaited(ImgHosts *hosts, ImgTask *task, ImgTarget *target)
{
    const ImgDecision *decision = &target->decision;
    gboolean has_work = decision->action == IMG_ACTION_BUILD || decision->action == IMG_ACTION_TEST;
    const ImgBuild *build = img_decision_is_held(decision) ? NULL : decision->build;
    img_array_free(target->awaits);
    if (!has_work || !target->run.needs_gpu) {
        target->awaits = g_ptr_array_new();
        return;
    }
    target->awaits = img_awaited_machines(hosts, task, target->published, target->spec, build);
    target->is_checked =
        build && img_awaited_is_checked(hosts, task, target->published, &target->run, build);
}

gboolean img_decide_target(ImgHosts *hosts, ImgTask *task, ImgTarget *target, ImgPlanDepth depth,
                           GError **error)
{
    const ImgLedger *ledger = target->published->ledger;
    ImgRun *run = &target->run;
    run->short_stamps = target->published->destination->short_stamps;
    img_run_recall_gpu(run, ledger);
    if (!img_decide_trusts_list(target->spec, ledger, run, depth) &&
        !img_survey_confirm_run(task, target->published, run, error))
        return FALSE;
    if (!find_image_of_latest(task, target, error))
        return FALSE;
    img_decide_outrank_future(run, ledger, target->spec, target->problems);
    target->latest = img_ledger_latest(ledger);
    target->last_bad = img_ledger_last_bad(ledger, run);

    target->decision = img_decide_again(hosts, task, target, target->published, run);
    run->is_held = target->decision.reason == IMG_REASON_PARENT_HELD;

    img_decide_awaited(hosts, task, target);
    target->reason = explain(task, target);
    return TRUE;
}
