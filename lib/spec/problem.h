/* spec/problem.h: what is wrong, or doubtful, about one image. Pure. */
#pragma once

#include "config/entry.h"
#include "core/error.h"

typedef enum { IMG_PROBLEM_ERROR, IMG_PROBLEM_WARNING } ImgSeverity;

typedef struct {
    ImgSeverity severity;
    const char *rule; /* A constant, such as "gcc-too-new". */
    char *message;
} ImgProblem;

/* Of ImgProblem. */
GPtrArray *img_problems_new(void);

GPtrArray *img_problems_copy(const GPtrArray *problems); /* Accepts NULL. */

/* An error whose rule @entry lists under `allow` becomes a warning. */
void img_problems_add(GPtrArray *problems, const ImgEntry *entry, ImgSeverity severity,
                      const char *rule, const char *format, ...) G_GNUC_PRINTF(5, 6);

/* Fails with IMG_ERROR_INVALID, naming every one that is an error. */
gboolean img_problems_accept(const GPtrArray *problems, GError **error);
