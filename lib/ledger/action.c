#include "ledger/action.h"

#include "core/text.h"
#include "core/units.h"

static const struct {
    ImgAction action;
    const char *words;
} REASONS[] = {
    [IMG_REASON_NEW_KEY] = {IMG_ACTION_BUILD, "new"},
    [IMG_REASON_REBUILD] = {IMG_ACTION_BUILD, "rebuild asked for"},
    [IMG_REASON_FAILED] = {IMG_ACTION_BUILD, "its last build failed a check"},
    [IMG_REASON_TOO_OLD] = {IMG_ACTION_BUILD, "too old"},
    [IMG_REASON_PARENT] = {IMG_ACTION_BUILD, "its parent changed"},
    [IMG_REASON_DONOR] = {IMG_ACTION_BUILD, "an image that it copies from changed"},
    [IMG_REASON_PLATFORM_HELD] = {IMG_ACTION_BUILD, "its last build was rolled back"},
    [IMG_REASON_UNKNOWN_ORIGIN] = {IMG_ACTION_BUILD, "not built with the signing key"},
    [IMG_REASON_CHECKS_CHANGED] = {IMG_ACTION_TEST, "checks changed"},
    [IMG_REASON_AWAITS_GPU] = {IMG_ACTION_TEST, "awaits a GPU"},
    [IMG_REASON_AWAITS_CHECKS] = {IMG_ACTION_TEST, "awaits its checks"},
    [IMG_REASON_UNSIGNED] = {IMG_ACTION_TEST, "its pass is not signed"},
    [IMG_REASON_NO_EVIDENCE] = {IMG_ACTION_TEST, "its evidence is missing"},
    [IMG_REASON_HELD] = {IMG_ACTION_NONE, "held by a rollback; --rebuild makes a new build"},
    [IMG_REASON_PARENT_HELD] = {IMG_ACTION_NONE, "held by a rollback of its parent"},
    [IMG_REASON_UP_TO_DATE] = {IMG_ACTION_NONE, "up to date"},
    [IMG_REASON_UNPROMOTED] = {IMG_ACTION_NONE, "up to date, but latest names another build"},
    [IMG_REASON_UNJOINED] = {IMG_ACTION_NONE,
                             "up to date, but its platforms are not in an index yet"},
    [IMG_REASON_UNATTESTED] = {IMG_ACTION_NONE, "up to date, but its index lacks evidence"},
    [IMG_REASON_UNTAGGED] = {IMG_ACTION_NONE,
                             "up to date, but one of its tags names another image"},
};

const char *img_action_name(ImgAction action)
{
    static const char *const names[] = {[IMG_ACTION_REFUSE] = "refuse",
                                        [IMG_ACTION_BUILD] = "build",
                                        [IMG_ACTION_TEST] = "test",
                                        [IMG_ACTION_NONE] = "none"};
    return names[action];
}

gboolean img_action_is_too_old(gint64 made, gint64 max_age, gint64 started, gint64 now)
{
    if (max_age < 0)
        return FALSE;
    /* What a wrong clock dated far ahead would otherwise never be renewed. */
    return (started - made) / G_USEC_PER_SEC > max_age || (made - now) / G_USEC_PER_SEC > max_age;
}

static gboolean is_promoted(const ImgLedger *ledger, const ImgBuild *build)
{
    if (img_ledger_digest(ledger, IMG_LATEST))
        return img_ledger_latest(ledger) == build;
    const ImgPromo *last = img_ledger_last_promo(ledger, NULL);
    return last && img_text_is(last->key, build->key);
}

gboolean img_ledger_is_settled(const ImgLedger *ledger, const ImgRun *run)
{
    const ImgBuild *passed = img_ledger_passed(ledger, run->key, run->checks);
    return passed && passed == img_ledger_newest(ledger, run->key) &&
           (run->in_index || is_promoted(ledger, passed));
}

const ImgBuild *img_ledger_last_bad(const ImgLedger *ledger, const ImgRun *run)
{
    img_foreach (const ImgBuild *, build, ledger->builds) {
        if (build->held || img_list_has(build->failed, run->checks))
            return build;
    }
    return NULL;
}

static ImgReason find_reason(const ImgLedger *ledger, const ImgRun *run,
                             const ImgCircumstances *circumstances)
{
    const ImgBuild *newest = img_ledger_newest(ledger, run->key);
    const ImgBuild *usable = img_ledger_usable(ledger, run->key, run->checks);
    if (circumstances->rebuild)
        return newest ? IMG_REASON_REBUILD : IMG_REASON_NEW_KEY;
    if (circumstances->back_with_parent && (!usable || circumstances->parent_moved))
        return IMG_REASON_PARENT_HELD;
    if (!newest)
        return IMG_REASON_NEW_KEY;
    if (newest->held && !newest->is_orphan)
        return run->in_index && !newest->repeats ? IMG_REASON_PLATFORM_HELD : IMG_REASON_HELD;
    if (!usable)
        return newest->held || newest->footing == IMG_FOOTING_FAILED ? IMG_REASON_PARENT
                                                                     : IMG_REASON_FAILED;
    if (circumstances->parent_moved)
        return IMG_REASON_PARENT;
    if (circumstances->donor_moved)
        return IMG_REASON_DONOR;
    if (img_action_is_too_old(circumstances->built_at, circumstances->max_age, run->started,
                              circumstances->now))
        return IMG_REASON_TOO_OLD;
    if (circumstances->unknown_origin)
        return IMG_REASON_UNKNOWN_ORIGIN;
    if (img_list_has(usable->passed, run->checks)) {
        if (circumstances->is_unsigned)
            return IMG_REASON_UNSIGNED;
        if (circumstances->lacks_evidence)
            return IMG_REASON_NO_EVIDENCE;
        gboolean stays = run->in_index || run->at_revision || is_promoted(ledger, usable);
        return stays ? IMG_REASON_UP_TO_DATE : IMG_REASON_UNPROMOTED;
    }
    if (usable->passed->len > 0 && !img_list_has(usable->checked, run->checks))
        return IMG_REASON_CHECKS_CHANGED;
    return run->needs_gpu && !circumstances->gpu_off ? IMG_REASON_AWAITS_GPU
                                                     : IMG_REASON_AWAITS_CHECKS;
}

ImgDecision img_decision_for(ImgReason reason, const ImgBuild *build)
{
    return (ImgDecision){REASONS[reason].action, reason, .build = build};
}

gboolean img_decision_is_held(const ImgDecision *decision)
{
    return decision->reason == IMG_REASON_HELD || decision->reason == IMG_REASON_PARENT_HELD;
}

gboolean img_decision_moves_tags(const ImgDecision *decision)
{
    return decision->reason >= IMG_REASON_UNPROMOTED;
}

ImgDecision img_ledger_decide_index(const ImgLedger *ledger, const ImgRun *run,
                                    const GPtrArray *targets)
{
    const ImgBuild *index = img_ledger_passed(ledger, run->key, run->checks);
    if (!index)
        return img_decision_for(IMG_REASON_UNJOINED, NULL);
    img_foreach (const ImgBuild *, target, targets) {
        if (strcmp(target->stamp, index->stamp) > 0)
            return img_decision_for(IMG_REASON_UNJOINED, NULL);
    }
    gboolean stays = run->at_revision || is_promoted(ledger, index);
    return img_decision_for(stays ? IMG_REASON_UP_TO_DATE : IMG_REASON_UNPROMOTED, index);
}

ImgDecision img_ledger_decide(const ImgLedger *ledger, const ImgRun *run,
                              const ImgCircumstances *circumstances)
{
    ImgReason reason = find_reason(ledger, run, circumstances);
    ImgDecision decision = img_decision_for(reason, NULL);
    /* After a failure, or with age, the cache would give the same layers again. */
    decision.refresh = circumstances->rebuild || reason == IMG_REASON_FAILED ||
                       reason == IMG_REASON_TOO_OLD || reason == IMG_REASON_PLATFORM_HELD;
    if (reason == IMG_REASON_TOO_OLD)
        decision.age = (run->started - circumstances->built_at) / G_USEC_PER_SEC;
    if (img_decision_is_held(&decision))
        decision.build = img_ledger_newest(ledger, run->key);
    else if (decision.action != IMG_ACTION_BUILD)
        decision.build = img_ledger_usable(ledger, run->key, run->checks);
    return decision;
}

char *img_decision_explain(const ImgDecision *decision)
{
    const char *words = REASONS[decision->reason].words;
    if (img_decision_is_held(decision) && decision->action == IMG_ACTION_TEST)
        return g_strconcat("latest awaits its checks; ", words, NULL);
    if (decision->reason != IMG_REASON_TOO_OLD)
        return g_strdup(words);
    g_autofree char *age = img_units_duration(ABS(decision->age));
    if (decision->age < 0)
        return g_strconcat("of unknown age: dated ", age, " ahead", NULL);
    return g_strconcat(words, ": built ", age, " ago", NULL);
}
