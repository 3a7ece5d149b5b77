/* core/conflict.h: the marks that git leaves in a file which it could not merge. */
#pragma once

#include "core/error.h"

/* Fails with IMG_ERROR_INVALID, naming @file and the line, if @text has such marks. */
gboolean img_conflict_refuse(const char *text, const char *file, GError **error);
