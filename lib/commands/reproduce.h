/* commands/reproduce.h: the command line that shows a failure again. */
#pragma once

#include "commands/call.h"
#include "pipeline/execute.h"
#include "prove/examine.h"

/* NULL if the build did not fail, or was cancelled. */
char *img_reproduce_build(const ImgCommandCall *call, const ImgBuildResult *whole);

/* NULL if no check failed in a container. */
char *img_reproduce_test(const ImgCommand *command, const ImgExamination *examination);

/* The command itself, for a failure that has no better line. */
char *img_reproduce_command(const ImgCommand *command);
