/* layer/bytecode.h: Python's .pyc files, made the same whenever they were compiled. Pure.
 *
 * Such a file names the time of its source, and Python compiles anew if that is wrong. In a layer
 * every time changes, so it is given the source's hash instead (PEP 552), or before Python 3.7 the
 * layer's time. */
#pragma once

#include "core/node.h"

/* The path of the source that CPython compiles to @path, or NULL. The caller frees it. */
char *img_bytecode_source(const char *path);

/* What to store for @compiled, or NULL if it is out of date, so that Python would not use it.
 * @source has @text. Both are NULL if the source stays as it is, in the base. */
GBytes *img_bytecode_settle(GBytes *compiled, const ImgNode *source, GBytes *text);
