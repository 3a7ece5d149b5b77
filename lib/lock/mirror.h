/* lock/mirror.h: keeping a copy of every locked image and package in the catalog's `mirror`. */
#pragma once

#include "hosts/hosts.h"
#include "plan/inputs.h"
#include "sync/sync.h"

/* Whether the mirror has @pin now. FALSE with @error set if that cannot be told. */
gboolean img_mirror_has(ImgHosts *hosts, ImgTask *task, const ImgPin *pin, GError **error);

/* Copies what @lock pins, and marks in it each pin that is safely there. */
ImgSyncResult *img_mirror_fill(ImgHosts *hosts, ImgTask *parent, ImgLock *lock);

/* Fails with IMG_ERROR_NOT_FOUND if the mirror lacks packages of @entry, unless it may @fill it. */
gboolean img_mirror_packages(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                             const char *name, const ImgLockEntry *entry, gboolean fill,
                             GError **error);

/* All that the mirror should hold for @lock: each repository -> an ImgMap from each digest or tag
 * there to its tag. */
ImgMap *img_mirror_contents(const ImgSettings *settings, const ImgLock *lock);
