/* resolve/bisect.h: finding which of many changes break an image. Pure.
 *
 * A choice of changes is a text with a character for each: IMG_TAKEN, or IMG_LEFT. One culprit
 * among n costs log2(n) + 2 trials, and each further one about as much again. */
#pragma once

#include <glib.h>

enum { IMG_TAKEN = '1', IMG_LEFT = '0' };

typedef enum { IMG_TRIAL_PASSED, IMG_TRIAL_FAILED, IMG_TRIAL_STOPPED } ImgTrialResult;

/* With @again, the choice has failed once, and is to be tried anew. */
typedef ImgTrialResult (*ImgTrialFunc)(const char *choice, gboolean again, void *data);

typedef enum {
    IMG_BISECT_PASSED,   /* What is taken has passed. */
    IMG_BISECT_BROKEN,   /* It fails with no change at all. */
    IMG_BISECT_UNSTEADY, /* Failures kept not repeating. */
    IMG_BISECT_STOPPED,
} ImgBisectEnd;

typedef struct {
    ImgBisectEnd end;
    char *taken; /* The choice that passed; the rest are the culprits. Else all are taken. */
    GPtrArray *culprits; /* Of choices: each fails, and does not without any one of its changes. */
    gboolean flaky;      /* A failure did not repeat. */
} ImgBisection;

/* All @count changes together have failed, once. Nobody is blamed for less than two failures. */
ImgBisection img_bisect(gsize count, ImgTrialFunc trial, void *data);
void img_bisection_clear(ImgBisection *bisection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgBisection, img_bisection_clear)
