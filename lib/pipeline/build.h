/* pipeline/build.h: the whole pipeline, for many names side by side. */
#pragma once

#include "pipeline/execute.h"

/* Of ImgBuildResult, in the order of @names, but parents first. The images under @names are brought
 * up to date too, and are among the results if that was any work. One image's failure stops only
 * those on top of it. */
GPtrArray *img_build_all(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                         const ImgList *names, const ImgBuildOptions *options);
