/* fuzz.h: each target defines fuzz(), and gets its input both as bytes and as a string. */
#pragma once

#include "core/text.h"
#include "spec/spec.h"

void fuzz(const char *text, gsize size);

/* The shipped tables, under a catalog with aliases and labels. Borrowed. */
const ImgWorkspace *fuzz_workspace(void);
