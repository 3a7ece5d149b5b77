/* layer/bytecode.h: Python's .pyc files, made the same whenever they were compiled. Pure.
 *
 * Such a file names the time of its source, and Python compiles anew if that is wrong. */
#pragma once

#include "core/node.h"

/* The path of the source that CPython compiles to @path, or NULL. */
char *img_bytecode_source(const char *path);

/* What to store for @compiled when its @source is given the time @mtime, in nanoseconds. NULL if it
 * is out of date, so that Python would not use it. @source is NULL if it stays in the base. */
GBytes *img_bytecode_settle(GBytes *compiled, const ImgNode *source, gint64 mtime);
