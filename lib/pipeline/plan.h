/* pipeline/plan.h: from a name to what should be done about it. No engine is called. */
#pragma once

#include "ledger/action.h"
#include "pipeline/inputs.h"
#include "pipeline/published.h"
#include "recipe/recipe.h"

typedef enum {
    IMG_PLAN_BASE,      /* As far as the base's pin. */
    IMG_PLAN_DRAFT,     /* For locking: the recipe, with whatever the lock still lacks. */
    IMG_PLAN_RECIPE,    /* The recipe, with its key. The action is to build. */
    IMG_PLAN_ACTION,    /* And a look at what is published, as far as a list of tags tells. */
    IMG_PLAN_CONFIRMED, /* The same, confirmed tag by tag and with its source, to act on. */
} ImgPlanDepth;

/* What is to be built. Each pointer is NULL if the plan did not get as far. */
typedef struct {
    ImgLockEntry *pins; /* The images that it starts from. */
    gboolean locked;    /* Its base came from the lock file. */
    gboolean
        own_base; /* That is what its own Dockerfile starts from, and not what its name asks for. */
    ImgRecipe *recipe;

    /* With `from`: the parent's image. Its pins then have the base under that. */
    ImgPin *parent;
    struct ImgPlan *parent_plan;
    gboolean awaits_parent;  /* That has not passed yet, so neither can this. */
    gboolean parent_is_held; /* A rollback has put it in place of what the catalog describes. */
    gboolean parent_is_outranked; /* A later run has decided about the parent's `latest`. */
} ImgTarget;

/* Immutable. Whoever carries it out works on copies of its run and of what is published. */
typedef struct ImgPlan {
    ImgSpec *spec;
    GPtrArray *problems; /* Of ImgProblem: the spec's, and those that planning found. */
    ImgTarget target;    /* Empty if it has members. */
    GPtrArray *members;  /* Of ImgPlan: one for each platform, if it has several. Else NULL. */
    ImgRun run;
    ImgPublished *published;  /* As it was seen; NULL if the registry was not asked. */
    const ImgBuild *latest;   /* What `latest` named then. */
    const ImgBuild *last_bad; /* See img_ledger_last_bad(). */
    ImgDecision decision;
    gboolean is_chosen;    /* It is on a platform that is worked on. */
    gboolean renews_parts; /* `--rebuild` was given, for whichever image. */
    gboolean is_rebuilt;   /* `--rebuild` asks for it. */
    char *reason;          /* For the decision, in words. */
    GError *error;         /* Why it is refused; else NULL. */
} ImgPlan;

/* Always returns a plan. What the lock does not pin is resolved anew. */
ImgPlan *img_plan_new(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs, const char *name,
                      ImgPlanDepth depth);
/* The same for one image or member, by its @id, under a lock that has only @entry, which may be
 * NULL. */
ImgPlan *img_plan_new_with(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const char *id, const ImgLockEntry *entry, ImgPlanDepth depth);
/* A plan for what `latest` names of @name, whatever the catalog would build: it has the present
 * checks and what is published, but no target and no key. Always returns a plan. */
ImgPlan *img_plan_of_published(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                               const char *name);
void img_plan_free(ImgPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgPlan, img_plan_free)

/* Fails with a copy of its error, if it is refused. */
gboolean img_plan_accept(const ImgPlan *plan, GError **error);

/* Of ImgPlan, borrowed: those that have a target, which are a plan's members, or else itself. The
 * caller owns the arrays. */
GPtrArray *img_plan_leaves(const ImgPlan *plan);
GPtrArray *img_plans_leaves(const GPtrArray *plans);

/* Borrowed: the first of its leaves that is worked on. Fails if there is none. */
const ImgPlan *img_plan_chosen(const ImgPlanInputs *inputs, const ImgPlan *plan, GError **error);

/* The inputs of all their recipes, as one recipe has them. The caller owns it. */
ImgMap *img_plan_inputs(const ImgPlan *plan);

/* Borrowed, or NULL: the build that a rollback held when the plan was made. */
const ImgBuild *img_plan_held(const ImgPlan *plan);

/* Of ImgPlan: one for each of @names, in order, made side by side. The caller owns it. */
GPtrArray *img_plan_many(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                         const ImgList *names, ImgPlanDepth depth);

/* The same, but hands each to @take, on any thread and to own, so that not all need be kept. */
typedef void (*ImgPlanFunc)(ImgPlan *plan, gsize index, void *data);
void img_plan_each(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                   const ImgList *names, ImgPlanDepth depth, ImgPlanFunc take, void *data);

/* Says those of @problems, which are @name's, that are warnings. */
void img_plan_warn(ImgTask *task, const char *name, const GPtrArray *problems);
