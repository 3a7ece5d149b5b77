/* probe/modules.h: which modules a Python distribution is installed for. Pure. */
#pragma once

#include "probe/paths.h"

/* The dotted names of the outermost modules and packages among @files, which are paths from a
 * folder of packages. A folder without an __init__.py is only a namespace, and is looked into. */
GPtrArray *img_modules_find(const GPtrArray *files);

/* Of @modules, the one that the distribution @name is called after; or else those that are neither
 * private nor its tests, examples and the like. */
GPtrArray *img_modules_choose(const GPtrArray *modules, const char *name);
