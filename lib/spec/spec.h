/* spec/spec.h: what a name asks for. Pure: nothing here does I/O. */
#pragma once

#include "config/workspace.h"
#include "oci/platform.h"
#include "spec/problem.h"

enum { IMG_NAME_LIMIT = 128 };

/* How much of CUDA one of NVIDIA's images has. */
typedef enum { IMG_FLAVOUR_DEVEL, IMG_FLAVOUR_RUNTIME, IMG_FLAVOUR_BASE } ImgFlavour;

/* The words for ImgFlavour, in its order. Ends with NULL. */
extern const char *const IMG_FLAVOURS[];

/* An image on one of its platforms. Immutable. It borrows from its workspace. */
typedef struct ImgSpec {
    char *name;  /* NULL in a blank spec, as are its id and title. */
    char *id;    /* See spec/platforms.h. */
    char *title; /* Its name, with its platform if it has several. */
    char *project;
    const ImgSystem *system;
    ImgSystem *guessed_system; /* Where @system points, if os.tsv does not have it. */
    const char *arch;          /* x86_64, ... */
    const ImgPlatform *platform;
    char *platform_name; /* Such as linux/arm64. */
    gboolean names_platform;
    GPtrArray *platforms;   /* Of ImgPlatform: all that the image is made for. */
    struct ImgSpec *parent; /* What its `from` names, on the same platform; or NULL. */
    ImgFlavour flavour;
    gboolean names_flavour;
    GPtrArray *pieces; /* Of ImgCudaPiece, if it has only those. Else NULL. */
    gboolean has_sudo; /* Its user may become root. */
    gboolean has_venv; /* Its Python is the distribution's. */
    ImgMap *versions;  /* component -> its version, or "" for any. */
    ImgList *labels;   /* The tokens that install nothing. */
    ImgEntry *entry;
    GPtrArray *fleet;    /* Of ImgMachine: those that must be able to run it. */
    ImgMap *nvcc_host;   /* compiler -> version, if nvcc has one of its own. Else empty. */
    gboolean own_cuda;   /* CUDA is installed on a plain base. */
    gboolean foreign;    /* The image at hand was not made from this spec, but is held to it. */
    GPtrArray *problems; /* Of ImgProblem. */
} ImgSpec;

/* Reads @name and checks that its parts suit each other. Always returns a spec: what is wrong is
 * in its problems, and a name that could not be read has no @system. */
ImgSpec *img_spec_new(const ImgWorkspace *workspace, const char *name);

/* Reads @name as img_spec_new() does, for @platform, which must be among the image's. With NULL it
 * is the first of those. */
ImgSpec *img_spec_new_on(const ImgWorkspace *workspace, const char *name,
                         const ImgPlatform *platform);

/* For an image that was made elsewhere. What does not suit is for the checks to find, so its only
 * problems are those that keep @name from being read. @platform counts if the name has it. */
ImgSpec *img_spec_new_foreign(const ImgWorkspace *workspace, const char *name,
                              const ImgPlatform *platform);

/* The spec of the image on one platform that @id names: see spec/platforms.h. */
ImgSpec *img_spec_new_by_id(const ImgWorkspace *workspace, const char *id);

/* A spec that asks for nothing, for testing an image whose name is not known. */
ImgSpec *img_spec_new_blank(const ImgWorkspace *workspace);

void img_spec_free(ImgSpec *spec);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgSpec, img_spec_free)

/* Borrowed: the version of @component; "" for any; NULL if it is not asked for. */
const char *img_spec_version(const ImgSpec *spec, const char *component);

/* Whether it starts from one of NVIDIA's images. */
gboolean img_spec_has_cuda_base(const ImgSpec *spec);

/* Which of the catalog's `bases` it starts from. */
const char *img_spec_base_kind(const ImgSpec *spec);

/* The repository of the base that it starts from. */
char *img_spec_base_repository(const ImgSettings *settings, const ImgSpec *spec);

/* Whether its name promises nvcc. */
gboolean img_spec_has_nvcc(const ImgSpec *spec);

/* Whether it has CUDA or ROCm. */
gboolean img_spec_has_gpu_code(const ImgSpec *spec);

/* Whether it can pass only on a GPU: it has CUDA or ROCm, or a check of the user's asks for one. */
gboolean img_spec_needs_gpu(const ImgSpec *spec);

/* Fails with IMG_ERROR_INVALID, naming every problem that is an error. */
gboolean img_spec_accept(const ImgSpec *spec, GError **error);

/* For this folder, while it makes @spec: a severity, a rule and a message. */
#define img_spec_add_problem(spec, ...)                                                            \
    img_problems_add((spec)->problems, (spec)->entry, __VA_ARGS__)
