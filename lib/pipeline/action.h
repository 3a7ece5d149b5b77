/* pipeline/action.h: finding out what ledger/action.h must know to decide about a plan. */
#pragma once

#include "pipeline/plan.h"

/* For the planner: finishes a @plan that has its recipe, and a list of what is published. */
gboolean img_action_choose(ImgHosts *hosts, ImgTask *task, ImgPlan *plan, ImgPlanDepth depth,
                           GError **error);

/* What should be done about the plan's image, by what @published says. That and @run are the
 * plan's, or copies of them. */
ImgDecision img_action_decide(ImgHosts *hosts, ImgTask *task, const ImgPlan *plan,
                              const ImgPublished *published, const ImgRun *run);

/* Gives a plan that is up to date another reason if one of its `tags` is not. */
void img_action_check_tags(ImgHosts *hosts, ImgTask *task, ImgPlan *plan);

/* Has a plan that is held test what `latest` names, unless that has a verdict of its checks. */
void img_action_check_latest(ImgHosts *hosts, ImgTask *task, ImgPlan *plan);

/* Whether @build has passed the @run's checks, and has all the evidence that they would give it. */
gboolean img_action_is_proven(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                              const ImgRun *run, const ImgBuild *build);

/* Whether a plan of that @depth can be made from its list of tags alone. */
gboolean img_action_trusts_list(const ImgPlan *plan, ImgPlanDepth depth);

/* Does img_run_outrank_future(), and adds a warning to @problems if a clock is far out. */
void img_action_outrank_future(ImgRun *run, const ImgLedger *ledger, const ImgSpec *spec,
                               GPtrArray *problems);

/* Whether what was @made then is past the catalog's max_age for @run. */
gboolean img_action_finds_too_old(const ImgSettings *settings, const ImgRun *run, gint64 made);

/* When a @build of the plan's image was made, by the clock of the machine that made it. */
gint64 img_action_built_at(ImgHosts *hosts, ImgTask *task, const ImgPlan *plan,
                           const ImgBuild *build);
