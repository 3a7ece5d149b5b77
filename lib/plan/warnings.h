/* plan/warnings.h: the warnings about many images, said once for each rule. */
#pragma once

#include "core/map.h"
#include "task/task.h"

typedef ImgMap ImgWarnings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgWarnings, img_map_free)

ImgWarnings *img_warnings_new(void);

/* Notes those of the image's @problems, an array of ImgProblem, that are warnings. */
void img_warnings_add(ImgWarnings *warnings, const char *name, const GPtrArray *problems);

/* Says the first warning of each rule, and which images have more of it. */
void img_warnings_say(const ImgWarnings *warnings, ImgTask *task);

/* Says each of the @problems of the image @name that is a warning. */
void img_warnings_say_each(ImgTask *task, const char *name, const GPtrArray *problems);
