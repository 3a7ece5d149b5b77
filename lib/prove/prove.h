/* prove/prove.h: putting an image through its checks. Nothing is written to a registry. */
#pragma once

#include "hosts/hosts.h"
#include "make/make.h"
#include "verify/verify.h"

/* Where a build stands with one machine that must pass it. */
typedef struct {
    const ImgMachine *machine;
    ImgVerdict verdict;  /* Passed, failed, or none while it is awaited. */
    char *reason;        /* Why it has not passed; else NULL. */
    ImgOutcome *outcome; /* NULL unless this run got its verdict. */
} ImgMachineProof;

/* What one engine found of one image, or the machines of its fleet did. Immutable; threads may
 * share it. */
typedef struct {
    ImgVerdict verdict;  /* A recipe that does not build has failed too. */
    ImgOutcome *outcome; /* NULL if it did not come to the checks. */
    ImgMap *labels;      /* Of the image that was checked, or NULL. */
    gboolean needs_gpu;  /* It has not failed, and has use for a GPU, whatever its name says. */
    char *engine;        /* The host that gave the verdict, or NULL. */
    gboolean is_emulated;
    GPtrArray *machines; /* Of ImgMachineProof, if it is the fleet's; it then has no outcome. */
    GPtrArray *needs;    /* Of ImgNeed; NULL if it has no GPU code, or that is not known. */
    ImgTimings timings;
    GError *error;      /* Why it did not pass; else NULL. */
    gboolean is_marked; /* It is the fleet's, and has given the build its pass. */
} ImgProof;

typedef struct {
    gboolean is_final;  /* No other engine tests it afterwards, so a required GPU must be here. */
    gboolean inventory; /* List its packages. */
    /* For a target that knows nothing of the registry; may be NULL. Any other has its `latest`. */
    const ImgBaseline *baseline;
} ImgProveOptions;

/* Checks @image in the engine that made it. Always returns a proof: if the image could not be made,
 * that says why. */
ImgProof *img_prove(ImgHosts *hosts, ImgTask *task, const ImgImage *image, ImgProveOptions options);

/* Has the test engine pull @artifact, a published build of @target, check it and list its packages.
 * One that is newer than `latest` is compared with that. Always returns a proof. */
ImgProof *img_prove_published(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                              const ImgArtifact *artifact);

/* Runs the GPU checks of @artifact, a published build of @target: by the visit's carrier if it has
 * one, else on the engine of @machine, or with NULL on the test engine. Always returns an outcome.
 */
ImgOutcome *img_prove_visit(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                            const ImgArtifact *artifact, const ImgVisit *visit,
                            const ImgMachine *machine);

/* A proof with no verdict, of work that @error kept from starting. Takes @error. */
ImgProof *img_proof_of_error(GError *error);

ImgProof *img_proof_ref(const ImgProof *proof);
void img_proof_unref(ImgProof *proof); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgProof, img_proof_unref)

/* Whether a @verdict of @target is all that promotion asks for. */
gboolean img_prove_suffices(const ImgHosts *hosts, const ImgTarget *target, ImgVerdict verdict);

typedef struct {
    ImgEngineRole role;          /* Of the engine that has the image. */
    const ImgPlatform *platform; /* May be NULL. */
    const ImgSpec *spec;
    const ImgLocalImage *image;
    gboolean final;              /* Else it may do without a required GPU. */
    gboolean inventory;          /* List its packages. */
    const ImgList *only;         /* The ids of the only checks to run; may be NULL. */
    const ImgList *left_out;     /* The ids of checks not to run; may be NULL. */
    const ImgBaseline *baseline; /* What it must not fall behind; may be NULL. */
    gboolean is_baseline;        /* Only what works in it is wanted. */
    gboolean leaves_gpu;         /* The GPU checks are for later visits. */
    gboolean only_needs;         /* Only what it needs of a machine is wanted. */
    const ImgVisit *visit;       /* May be NULL. */
    const ImgRecipe *recipe;     /* What it was made of; may be NULL. */
    const ImgMachine *machine;   /* Its engine takes the place of the role's; may be NULL. */
} ImgChecksRequest;

/* Runs the checks. Always returns an outcome. */
ImgOutcome *img_checks_run(ImgHosts *hosts, ImgTask *task, const ImgChecksRequest *request);

/* Fails if the policy requires a GPU, and the test engine has none for @spec. */
gboolean img_checks_require_gpu(ImgHosts *hosts, ImgTask *task, const ImgPlatform *platform,
                                const ImgSpec *spec, GError **error);
