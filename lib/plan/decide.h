/* plan/decide.h: finding out what ledger/action.h must know to decide about a target. */
#pragma once

#include "plan/plan.h"

/* For the planner: finishes a @target that has its recipe, and a list of what is published. */
gboolean img_decide_target(ImgHosts *hosts, ImgTask *task, ImgTarget *target, ImgPlanDepth depth,
                           GError **error);

/* For the planner: says what a @target that has its final decision awaits. */
void img_decide_awaited(ImgHosts *hosts, ImgTask *task, ImgTarget *target);

/* What should be done about @target, by what @published says. @published and @run are the target's,
 * or later copies of them. */
ImgDecision img_decide_again(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                             const ImgPublished *published, const ImgRun *run);

/* Whether @build has passed the @run's checks, and has all the evidence that they would give it. */
gboolean img_decide_is_proven(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                              const ImgRun *run, const ImgBuild *build);

/* Whether a decision of that @depth can be made from the list of tags in @ledger alone. */
gboolean img_decide_trusts_list(const ImgSpec *spec, const ImgLedger *ledger, const ImgRun *run,
                                ImgPlanDepth depth);

/* Does img_run_outrank_future(), and adds a warning to @problems if a clock is far out. */
void img_decide_outrank_future(ImgRun *run, const ImgLedger *ledger, const ImgSpec *spec,
                               GPtrArray *problems);

/* Whether what was @made then is past the catalog's max_age for @run. */
gboolean img_decide_is_too_old(const ImgSettings *settings, const ImgRun *run, gint64 made);

/* When a @build of the target's image was made, by the clock of the machine that made it. */
gint64 img_decide_built_at(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                           const ImgBuild *build);
