/* probe/requirement.h: one thing that a Python distribution says it needs, in the words of PEP 508.
 * Pure. */
#pragma once

#include "probe/paths.h"

typedef struct {
    const char *name;       /* In lower case, with dashes. */
    const char *specifiers; /* Such as ">=1.2,<2"; may be empty. */
    gboolean of_extra;
    gboolean applies; /* To this Python and processor, with no extra. */
} ImgRequirement;

/* Reads @text for the Python of the whole version @python, on the processor @arch. NULL if it is no
 * requirement. */
ImgRequirement *img_requirement_parse(const char *text, const char *python, const char *arch);

/* A distribution's name, as requirements compare it. */
const char *img_requirement_normalise(const char *name);
