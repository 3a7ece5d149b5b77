/* plan/target.h: one image on one platform: what it is made of, and what should be done about
 * it. Immutable once its plan is returned; threads may share it. */
#pragma once

#include "config/lockfile.h"
#include "ledger/action.h"
#include "published/published.h"
#include "recipe/recipe.h"

typedef struct ImgTarget ImgTarget;

/* What messages call an image that a target needs, before its name. */
#define IMG_AS_PARENT "its parent"
#define IMG_AS_DONOR "the image that it copies from"

/* The image of the catalog that a target is built on. A donor is described in the same way, but
 * need not have passed on a GPU. */
typedef struct {
    ImgTarget *target;
    char *digest;          /* Its published build to build on; NULL if there is none. */
    char *build;           /* The id of that build, where this run has left it unproven. */
    gboolean is_unproven;  /* That build has not passed yet, so no child can. */
    gboolean is_held;      /* A rollback has put it in place of what the catalog describes. */
    gboolean is_outranked; /* A later run has decided about the parent's `latest`. */
    GError *error;         /* Why nothing can be built on it, to follow its name; else NULL. */
} ImgParent;

/* A pointer is NULL if planning did not get as far. */
struct ImgTarget {
    ImgSpec *spec;
    gboolean is_chosen;    /* It is on a platform that is worked on. */
    gboolean is_rebuilt;   /* `--rebuild` asks for it. */
    gboolean renews_parts; /* `--rebuild` was given, for whichever image. */

    ImgParent *parent;  /* NULL without `from`. */
    ImgPin *parent_pin; /* The parent's image, which takes the place of the base. */
    ImgMap *donors;     /* name -> ImgParent: see recipe/donors.h. */
    ImgMap *donor_pins; /* name -> ImgPin */
    ImgLockEntry *pins; /* The images that it starts from. A child has the base of its parent. */
    gboolean locked;    /* Its base came from the lock file. */
    gboolean own_base;  /* Its base is what its own Dockerfile names, and not what its name does. */
    ImgRecipe *recipe;
    ImgTarget *twin; /* See spec/twin.h; NULL unless it is needed. It has only pins and a recipe. */
    ImgTarget *lender; /* In a variant, the target that owns all but those three; else NULL. */

    ImgRun run;
    ImgPublished *published;  /* As it was seen; NULL if the registry was not asked. */
    const ImgBuild *latest;   /* What `latest` named then. */
    const ImgBuild *held;     /* What a rollback held then. */
    const ImgBuild *last_bad; /* See img_ledger_last_bad(). */
    ImgDecision decision;
    char *reason; /* For the decision, in words. */
    GPtrArray
        *awaits; /* Of ImgMachine, borrowed: those that have yet to pass what it decides on. */
    gboolean is_checked; /* That is a candidate, and has passed all that needs no GPU. */
    GPtrArray *problems; /* Of ImgProblem: the spec's, and those that planning found. */
    GError *error;       /* Why it is refused; else NULL. */
};

/* An empty target, for the planner to fill in. Takes @spec. */
ImgTarget *img_target_new(ImgSpec *spec);
/* A target with all of @lender's but its pins, recipe and twin, for the caller to fill in. */
ImgTarget *img_target_borrow(const ImgTarget *lender);
ImgTarget *img_target_ref(const ImgTarget *target);
void img_target_unref(ImgTarget *target); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgTarget, img_target_unref)

/* Adds a problem of a severity, a rule and a message. For the planner. */
#define img_target_add_problem(target, ...)                                                        \
    img_problems_add((target)->problems, (target)->spec->entry, __VA_ARGS__)

/* Borrowed: the first step whose packages have yet to be solved, or NULL. */
const ImgPackageStep *img_target_unsolved(const ImgTarget *target);

/* Borrowed: @target or its twin, whichever has the step to solve next; NULL if all are solved. */
const ImgTarget *img_target_to_solve(const ImgTarget *target);

/* The keys of all stocks that @target, which has its recipe, may use. */
ImgList *img_target_stock_keys(const ImgTarget *target);

/* The name of the build that this run makes of it, <key>-<stamp>. */
char *img_target_build(const ImgTarget *target);

/* The engine's tag for the build that this run makes of it. */
char *img_target_local_tag(const ImgTarget *target);

/* @text, after the target's platform if its image has several. */
char *img_target_tell(const ImgTarget *target, const char *text);

/* A parent with no build to build on, for the caller to fill in and then to share. */
ImgParent *img_parent_new(const ImgTarget *target);
ImgParent *img_parent_ref(const ImgParent *parent);
void img_parent_unref(ImgParent *parent); /* Accepts NULL. */
