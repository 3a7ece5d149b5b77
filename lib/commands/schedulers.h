/* commands/schedulers.h: the jobs of plan/matrix.h in each scheduler's terms. */
#pragma once

#include "commands/command.h"
#include "core/json.h"
#include "plan/matrix.h"

/* It borrows all. */
typedef struct {
    const GPtrArray *jobs; /* Of ImgCiJob. */
    const ImgCommand *command;
    gint64 minutes;           /* What one image may take. */
    const char *key_variable; /* The one that holds the signing key, or NULL. */
    const char *releases;     /* The URL that imgctl is installed from; "" if none is known. */
    gboolean has_kinds; /* The fleet has several machines, whose runners must be told apart. */
} ImgCiPlan;

/* The YAML for @format, which is one that the option allows. */
char *img_schedulers_write(const char *format, const ImgCiPlan *plan);

/* {build[], test[]}: the entries of two of GitHub's matrices. */
json_t *img_schedulers_write_matrices(const ImgCiPlan *plan);
