/* Trees of files for the tests of layers. */
#pragma once

#include "layer/filetree.h"

/* Adds a file with the folders that lead to it. A NULL @text gives it no content, only a @size. */
void add_file(ImgFileTree *tree, const char *path, const char *text, gint64 size);
