/* verify/comments.h: the sources of checks without their comments. Pure. */
#pragma once

#include <glib.h>

/* @text without its comments and empty lines, by the language that the ending of @path names. In
 * any other language all of it stays. */
char *img_comments_remove(const char *path, const char *text);
