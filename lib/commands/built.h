/* commands/built.h: the results of builds as JSON. */
#pragma once

#include "commands/call.h"
#include "pipeline/build.h"

/* Adds each ImgBuildResult of @builds to the "images" of @result, and to its "failures" if it
 * failed. */
void img_built_add_all(json_t *result, const GPtrArray *builds, const ImgCommandCall *call);
