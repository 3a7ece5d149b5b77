/* config/locksets.h: the "package_sets" of a lock file. Private to this folder. */
#pragma once

#include "config/packageset.h"
#include "core/json.h"

/* name -> ImgPackageSet. */
ImgMap *img_lock_sets_read(const json_t *written, GError **error);

/* Adds @set to @written unless an equal one is there, and returns its name there. @names remembers
 * those, and owns the result. */
const char *img_lock_sets_add(json_t *written, ImgMap *names, const ImgPackageSet *set);
