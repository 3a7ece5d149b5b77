/* prove/examine.h: testing any image, also one that was built elsewhere. */
#pragma once

#include "hosts/hosts.h"
#include "plan/inputs.h"
#include "verify/outcome.h"

/* Each is NULL if the work did not get as far. */
typedef struct {
    char *source;               /* See img_examine_source(). */
    const ImgLocalImage *image; /* Borrowed from the hosts. */
    ImgSpec *spec;              /* What it was held to. */
    const char *unread_name;    /* The name in its label, if the workspace cannot read that. */
    char *log;
    ImgOutcome *outcome;
} ImgExamination;

typedef struct {
    const char *reference;
    const char *name;    /* What it is held to; with NULL, its own, if it has one. */
    const ImgList *only; /* The checks to run, unless it is empty. */
    const char *against; /* An image that it must not fall behind, or NULL. */
} ImgExamineRequest;

/* Runs the checks. Fills @examination, which must be zeroed, also if it fails. */
gboolean img_examine(ImgHosts *hosts, ImgTask *parent, const ImgPlanInputs *inputs,
                     const ImgExamineRequest *request, ImgExamination *examination, GError **error);

/* Fills in the source, the image and the spec of the zeroed @examination, and runs no check. */
gboolean img_examine_obtain(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                            const char *reference, const char *name, ImgExamination *examination,
                            GError **error);
void img_examination_clear(ImgExamination *examination);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgExamination, img_examination_clear)

/* What to take for @reference: itself, unless it is an image's name which the engine of @role does
 * not have. Then it is the published image, by digest: for a test the newest build of its key, and
 * for any other use its `latest`, if it has one. */
char *img_examine_source(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                         ImgEngineRole role, const char *reference, GError **error);

/* As img_hosts_pull(), but what it returns is for @platform, unless that is NULL. An engine's tag
 * names one platform, so the others are pulled by their own digests. */
const ImgLocalImage *img_reference_pull(ImgHosts *hosts, ImgTask *task, ImgEngineRole role,
                                        const char *reference, const ImgPlatform *platform,
                                        GError **error);

/* Of ImgPlatform: those of the image that imgctl has published as @reference. NULL for any other,
 * and for a tag that the engine has. */
GPtrArray *img_reference_platforms(ImgHosts *hosts, ImgTask *task, const char *reference);
