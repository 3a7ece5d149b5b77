/* recipe/recipe.h: all that goes into one image, and the key that stands for it. */
#pragma once

#include "config/packageset.h"
#include "config/pin.h"
#include "core/canonical.h"
#include "ledger/tag.h"
#include "recipe/step.h"
#include "spec/spec.h"

/* What a step's script is given lies in the context under this, followed by the step's id. */
#define IMG_PACKAGES_FOLDER "packages/"

/* Where the script finds what it is given. */
#define IMG_PACKAGES_MOUNT "/opt/imgctl/components/_packages"

/* The input of a recipe that gives login shells the image's variables. */
#define IMG_LOGIN_INPUT "variables of login shells"

/* A component that may install packages, and is given images/runtime/packages. Immutable. */
typedef struct ImgPackageStep {
    char *id;
    const struct ImgPart *part; /* NULL if it is among the recipe's own steps. */
    gsize end;          /* How many steps of the part or the recipe there are up to its RUN. */
    const ImgStep *run; /* Borrowed: that RUN. */
    gboolean after_parts;
    const char *upgrade; /* The call in which it upgrades the base's own packages; or NULL. */

    char *wants; /* A hash of what it asks for, with only the paths of URLs. NULL unless locked. */
    char *wants_on_base; /* A hash of its wants and its base, for a set that is on_base. */
    /* A hash of what else bears on the newest answer, and makes no earlier one wrong: the whole
     * URLs that it names, and its system's glibc. */
    char *servers;
    char *sources;      /* A hash of the paths of its URLs; NULL if it names none. */
    ImgList *after;     /* The ids of the steps whose packages it builds on. */
    ImgPackageSet *set; /* NULL if the lock has none that answers it. */
} ImgPackageStep;

void img_package_step_free(ImgPackageStep *step);

/* Borrowed: the one of its two hashes that @set must have, to answer it. */
const char *img_package_step_wants(const ImgPackageStep *step, const ImgPackageSet *set);

/* Whether @set, which may be NULL, answers @step. */
gboolean img_package_step_accepts(const ImgPackageStep *step, const ImgPackageSet *set);

/* The label of an image that only serves to make another. */
#define IMG_SCAFFOLD_LABEL "imgctl.scaffold=1"

/* A component that is made once, as an image of its own, and copied into all that have it. */
typedef struct ImgPart {
    char *id, *key;
    ImgSteps *steps; /* They make the stage "part-<id>" from "base" and "micromamba". */
    ImgFileSet *context;
    gboolean is_own; /* The workspace has added or changed its component. */
} ImgPart;

/* How an entry's `files` and `run` are built: see recipe/additions.h. */
typedef enum {
    IMG_ADDITIONS_NONE,
    IMG_ADDITIONS_APART,  /* On an image of the other steps. */
    IMG_ADDITIONS_INLINE, /* With the other steps, which leave more behind than an image holds. */
} ImgAdditions;

/* Immutable. */
typedef struct {
    char *key;
    ImgSteps *steps; /* They name stages and stand-ins, never the places that those come from. */
    char escape;     /* The escape character that the steps are written with. */
    ImgFileSet *context;
    GPtrArray *parts; /* Of ImgPart. */
    /* How the steps are shared out between builds: see recipe/seams.h. */
    GPtrArray *trailing_parts;    /* Of ImgPart, in order: those that no step of the draft sees. */
    const ImgPackageStep *wheels; /* The entry's pip step, if the draft does without; or NULL. */
    gsize finish;             /* Where the finishing steps start; if none, how many there are. */
    GPtrArray *package_steps; /* Of ImgPackageStep, in the order in which they can be solved. */
    GArray *step_ends; /* Of gsize: each number of first steps that other images may share. */
    ImgAdditions additions;
    ImgList *added_files;   /* The paths in @context that only the additions use. */
    gboolean has_own_steps; /* The workspace's components or its Dockerfile.base run commands. */
    ImgMap *pins;           /* What the steps call each image that they start from -> its ImgPin. */
    ImgMap *donors;         /* What they call each image that `copy` names -> its ImgPin. */
    const ImgPin *origin;   /* The pin at the bottom of the image; NULL for scratch. */
    ImgMap *arguments;
    ImgMap *inputs; /* Each ingredient -> a short hash, so that a changed key can be explained. */
    const ImgPackageStep *python, *pip; /* For Python and the entry's pip; each may be NULL. */
    /* For project files, and recipe/compile.h. */
    gboolean needs_pins;        /* It cannot be built before its packages are solved. */
    gboolean solves_with_tools; /* Solving may need git and the compilers. */
    ImgFileSet *sources;        /* As ImgRequested has them. */
    ImgMap *variables;          /* Those that the user has set in the image. */
    GPtrArray *compilations;    /* Of ImgCompilation. */
    char *archs;                /* Their TORCH_CUDA_ARCH_LIST; NULL if there are none. */

    gboolean own_dockerfile;
    GArray *features;    /* Of an own Dockerfile: see recipe/features.h. Else NULL. */
    GPtrArray *problems; /* Of ImgProblem: warnings about the files that it reads. */
} ImgRecipe;

/* What a recipe is fixed to. */
typedef struct {
    const ImgPin *base; /* NULL for an own Dockerfile that does without. */
    /* Gives the pin of another image, borrowed. One that is @optional may be left unasked for. */
    const ImgPin *(*pin)(const char *reference, gboolean optional, void *data, GError **error);
    void *data;
    gboolean pins_packages;
    const ImgMap *packages; /* As an ImgLockEntry has them; may be NULL. */
    const ImgMap *donors;   /* Each name of img_donors_list() -> its ImgPin. */
} ImgRecipeSources;

/* The image that stands for the base of an own Dockerfile which can do without ours; else NULL.
 * Sets *@prefers_ours if the Dockerfile would still use ours, or its version. */
char *img_recipe_other_base(const ImgWorkspace *workspace, const ImgSpec *spec,
                            gboolean *prefers_ours);

/* Reads the files that the entry names. */
ImgRecipe *img_recipe_new(const ImgWorkspace *workspace, const ImgSpec *spec,
                          const ImgRecipeSources *sources, GError **error);
void img_recipe_free(ImgRecipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgRecipe, img_recipe_free)

/* What differs between two recipes' inputs, in words; "" if nothing. */
char *img_recipe_explain_change(const ImgMap *before, const ImgMap *after);

/* A key, of format 1, for a shape and its values: see core/canonical.h. */
#define img_recipe_key(shape, ...) img_canonical_hash(IMG_KEY_LENGTH, "[1," shape "]", __VA_ARGS__)
