/* service/why.h: what has changed in an image since it last passed. */
#pragma once

#include "service/service.h"

/* {name, job, outcome, last_pass, changes: {base, recipe, commits, packages}}, as of @job; with 0,
 * of the newest that tells of it. The caller owns it. */
json_t *img_why_find(ImgService *service, const char *written, gint64 job, GError **error);
