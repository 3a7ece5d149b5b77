/* pipeline/plan.h: from a name to what should be done about it. No engine is called. */
#pragma once

#include "pipeline/session.h"
#include "recipe/recipe.h"

typedef enum {
    IMG_PLAN_BASE,      /* As far as the base's pin. */
    IMG_PLAN_RECIPE,    /* And the recipe, with its key. The action is "build". */
    IMG_PLAN_ACTION,    /* And a look at what is published, as far as a list of tags tells. */
    IMG_PLAN_CONFIRMED, /* The same, confirmed tag by tag, for acting on it. */
} ImgPlanDepth;

typedef struct {
    ImgSpec *spec;
    json_t *record;  /* Its inputs' pins, in the lock file's form. */
    gboolean locked; /* The base came from the lock file. */
    ImgRecipe *recipe;
    char *checks;       /* The checks hash. */
    char *gpu_checks;   /* What that is if it needs a GPU. */
    gboolean needs_gpu; /* By its name and entry, or because its checks found GPU code. */
    ImgShelf *shelf;    /* NULL if the registry was not asked. */
    const char *action; /* build, test, none or refuse */
    char *reason;
    char *stamp, *rank; /* The session's, or later than all that the shelf had from the future. */
    char *follows;      /* The build that `latest` named then, or NULL. */
    char *disgraced;  /* The stamp of its newest build that is held or fails its checks, or NULL. */
    json_t *build;    /* For test and none: the build in question. */
    gboolean refresh; /* Build without the engine's cache. */
    gboolean unpromoted; /* There is nothing to build or test, but `latest` has to move. */
    GError *error;       /* Why it is refused. */
} ImgPlan;

/* Always returns a plan. @lock is the lock file's images, or NULL to resolve everything anew. */
ImgPlan *img_plan_new(ImgSession *session, ImgTask *task, const char *name, const json_t *lock,
                      ImgPlanDepth depth);
void img_plan_free(ImgPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgPlan, img_plan_free)

/* Makes it the plan of an image that needs a GPU, as its checks have shown it to be. */
void img_plan_need_gpu(ImgPlan *plan);

/* A plan for each of @names, in order, made side by side. */
GPtrArray *img_plan_many(ImgSession *session, ImgTask *task, const json_t *names,
                         const json_t *lock, ImgPlanDepth depth);

/* {name, key, action, reason, base, problems, status}, "held" after a rollback, and its error if it
 * is refused. */
json_t *img_plan_describe(const ImgPlan *plan);

/* The OCI labels and our own for an image made from @plan. @build may be NULL. */
json_t *img_plan_labels(const ImgSession *session, const ImgPlan *plan, const char *build);

/* What differs between two recipes' inputs, in words; "" if nothing. The caller frees it. */
char *img_plan_explain_change(const json_t *before, const json_t *after);
