/* commands/changes.h: how an image's lock has changed, as JSON. */
#pragma once

#include "core/json.h"

/* Appends each ImgChange of @changes to @list, with the number of its @group unless that is 0. */
void img_result_add_changes(json_t *list, const GPtrArray *changes, gsize group);
