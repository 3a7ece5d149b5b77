/* publish/record.h: publishing one target, as far as the mark of its verdict. No tag that
 * consumers pull moves here: that is for publish/publish.h, which reads the records. */
#pragma once

#include "prove/prove.h"

/* What work came to, for one target or for all of a plan. */
typedef struct {
    gint64 image_size; /* Of what the engine built, or -1. */
    ImgCost cost; /* Of what was pushed, for a runner that has `latest`; else compressed is -1. */
    ImgReuse reuse;
    ImgTimings timings;
} ImgFigures;

/* What the registry has of one target after its turn. Immutable once it is returned. */
typedef struct {
    const ImgTarget *target;
    GPtrArray *proofs;       /* Of ImgProof: one for each engine that had a say. */
    ImgVerdict verdict;      /* The last proof's, or that of its marks. */
    gboolean has_passed;     /* As far as promotion asks. */
    gboolean is_held;        /* A rollback keeps its build from consumers. */
    const char *held;        /* That build, if it is known. */
    ImgArtifact *artifact;   /* NULL if it has no build. */
    char *image_id;          /* Of what the engine built, or NULL. */
    ImgPublished *published; /* The target's, with all that was learnt since. */
    ImgRun run;              /* The target's; with another hash if the checks found GPU code. */
    ImgFigures figures;      /* Its times are those of the image, the proofs and the push. */
    char *log;               /* May be NULL. */
    ImgList *warnings;
    GError *error;
} ImgRecord;

/* Pushes a new @image whose @proof has not failed, with its evidence; a target that is planned
 * without a registry is only tagged in the engine. With no @image and no @proof it takes the build
 * of the target's decision, and has that checked if the decision says so. Always returns a record,
 * which borrows @target. */
ImgRecord *img_record(ImgHosts *hosts, ImgTask *task, const ImgTarget *target,
                      const ImgImage *image, const ImgProof *proof, const char *log,
                      gboolean with_latest);

/* Accepts NULL. */
void img_record_free(ImgRecord *record);
