/* pipeline/action.h: holding a plan against what is published, to tell what should be done. */
#pragma once

#include "pipeline/plan.h"
#include "pipeline/survey.h"

/* Sets the action and reason of a plan that has its recipe and its shelf. */
gboolean img_action_choose(const ImgSession *session, ImgTask *task, ImgPlan *plan,
                           ImgPlanDepth depth, GError **error);

/* Confirms its shelf, and takes note if an earlier run found that it needs a GPU. */
gboolean img_plan_confirm(const ImgSession *session, ImgTask *task, ImgPlan *plan, GError **error);

/* For asking the registry about its shelf. It borrows from all three. */
ImgSurvey img_plan_survey(const ImgSession *session, ImgTask *task, const ImgPlan *plan);

/* No run that has written to the shelf can have begun after this moment. So if a stamp there says
 * otherwise, a clock is wrong, and the plan's own stamp is put after it. */
void img_plan_outrank_future(const ImgSession *session, ImgPlan *plan);

/* When @build was made, by the clock of the machine that made it. */
gint64 img_plan_built_at(const ImgSession *session, ImgTask *task, const ImgPlan *plan,
                         const json_t *build);
