/* probe/conflicts.h: holding what Python's distributions declare against what is installed. */
#pragma once

#include "probe/python.h"

/* The requirements of @distribution that are not met, each as a sentence. */
GPtrArray *img_conflicts_of(const ImgPython *python, const ImgDistribution *distribution);

/* What to do about @error, which using @distribution gave, as far as the requirements under it tell
 * the cause. @distribution may be NULL. */
const char *img_conflicts_advise(const ImgPython *python, const ImgDistribution *distribution,
                                 const char *error);
