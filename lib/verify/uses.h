/* verify/uses.h: holding what works in an image against what worked in another, or in the same one
 * when it was started otherwise. A *use* is one thing that a check has tried, such as
 * "import torch". Pure. */
#pragma once

#include "verify/report.h"

/* What worked in an earlier image. */
typedef struct {
    char *origin;      /* Which image that is, in words. */
    ImgMap *worked;    /* As an ImgOutcome has it; NULL if that is not known. */
    char *why_unknown; /* If something went wrong in finding that out; else NULL. */
} ImgBaseline;

void img_baseline_free(ImgBaseline *baseline); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgBaseline, img_baseline_free)

/* The uses that work, by @report. */
ImgList *img_uses_working(const ImgReport *report);

/* Adds to @regressions a failure for each use that fails by @report, of the check @id, and that
 * worked in @baseline. Returns how many uses both have. */
guint img_uses_compare(const ImgBaseline *baseline, const char *id, const ImgReport *report,
                       ImgReport *regressions);

/* The usual start of an image, which others are held against. */
typedef struct {
    const ImgReport *repeated;   /* Has what the others must offer too. */
    const ImgReport *entrypoint; /* May be NULL. */
    gboolean is_ours;            /* imgctl has made the image, to work in all of them. */
} ImgUsualStart;

/* Gives @report, of the check `login-shell` or `bare-uid` by its @id, findings for what works in
 * the @usual start and not there. What works in neither is taken out of its uses. */
void img_uses_judge_start(const ImgUsualStart *usual, const char *id, ImgReport *report);

#define IMG_LOGIN_CHECK "login-shell"
#define IMG_BARE_CHECK "bare-uid"
#define IMG_BARE_UID "54321"
