/* recipe/dockerfile.h: reading a Dockerfile into steps. Pure. */
#pragma once

#include "recipe/step.h"

/* The arguments that BuildKit fills in by itself. */
#define IMG_PLATFORM_ARGUMENT "(?:TARGET|BUILD)(?:PLATFORM|OS|ARCH|VARIANT)"

/* The character that continues a line and escapes another, which a directive may change. */
char img_dockerfile_escape(const char *dockerfile);

/* The steps of any text. Together they are @dockerfile and one more line's end, if it is not "". */
ImgSteps *img_dockerfile_read(const char *dockerfile);

/* Reads the one instruction in @text, which has a line's end, and adds it to @steps. Returns it,
 * borrowed. */
ImgStep *img_dockerfile_read_step(ImgSteps *steps, const char *text, const char *heredocs);
