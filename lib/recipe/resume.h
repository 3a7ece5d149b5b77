/* recipe/resume.h: going on from an image that holds a recipe's first steps. Pure.
 *
 * The engine's cache would mostly find those steps too, but BuildKit loses sight of them while
 * parts are being made on the same base. */
#pragma once

#include <glib.h>

/* Dockerfile text that does what @steps does, given the @image that was built of it; NULL if they
 * leave more behind than an image and ARGs of plain values. The caller frees it. */
char *img_resume_from(const char *steps, const char *image);
