/* plan/plan.h: from a name to its targets, and what should be done about them. No engine is
 * called. */
#pragma once

#include "plan/inputs.h"
#include "plan/target.h"

typedef enum {
    IMG_PLAN_BASE,      /* As far as the base's pin. */
    IMG_PLAN_UNSOLVED,  /* For locking: the recipe, with whatever the lock still lacks. */
    IMG_PLAN_RECIPE,    /* The recipe, with its key. The action is to build. */
    IMG_PLAN_ACTION,    /* With a look at what is published, as far as a list of tags tells. */
    IMG_PLAN_CONFIRMED, /* With each tag that matters confirmed, and its source: fit to act on. */
} ImgPlanDepth;

/* Immutable. Its run and decision are those of what consumers pull: of its one target, or of the
 * index that is written for several. */
typedef struct {
    const ImgSpec *spec; /* Of its first target. */
    GPtrArray *targets;  /* Of ImgTarget: one for each platform. */
    ImgRun run;
    ImgPublished *published; /* As it was seen; NULL if the registry was not asked. */
    const ImgBuild *latest;  /* What `latest` named then. */
    const ImgBuild *held;    /* What a rollback held then. */
    ImgDecision decision;
    char *reason;        /* For the decision, in words. */
    GPtrArray *problems; /* Of ImgProblem: those of its targets, each once. */
    GError *error;       /* Why it is refused; else NULL. */
} ImgPlan;

/* Whether it has several targets, and so is published as an index. */
static inline gboolean img_plan_has_index(const ImgPlan *plan)
{
    return plan->targets->len > 1;
}

/* Always returns a plan. What the lock does not pin is resolved anew. */
ImgPlan *img_plan(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs, const char *name,
                  ImgPlanDepth depth);
void img_plan_free(ImgPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgPlan, img_plan_free)

/* Plans the target with that @id as if the lock had @entry for it, which may be NULL. Always
 * returns a target. */
ImgTarget *img_plan_target(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const char *id, const ImgLockEntry *entry, ImgPlanDepth depth);

/* A plan for what `latest` names of @name, whatever the catalog would build: it has the present
 * checks and what is published, but no pins, recipe or key. */
ImgPlan *img_plan_of_published(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                               const char *name);

/* Of ImgPlan: one for each of @names, in order, made side by side. */
GPtrArray *img_plan_many(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                         const ImgList *names, ImgPlanDepth depth);

/* Plans @names side by side, and hands each plan to @take, on any thread and to own, so that not
 * all need be kept. */
typedef void (*ImgPlanFunc)(ImgPlan *plan, gsize index, void *data);
void img_plan_each(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                   const ImgList *names, ImgPlanDepth depth, ImgPlanFunc take, void *data);

/* Of ImgTarget, borrowed: those of all @plans. */
GPtrArray *img_plan_all_targets(const GPtrArray *plans);

/* Borrowed: the first target that is worked on. Fails if @inputs choose none. */
const ImgTarget *img_plan_chosen(const ImgPlanInputs *inputs, const ImgPlan *plan, GError **error);

/* The inputs of all its recipes, as one recipe has them. */
ImgMap *img_plan_ingredients(const ImgPlan *plan);
