/* lock/dependents.h: trying the images on top of a target, with another entry of the lock for that
 * target. Their own packages stay as they are locked, as far as they can. */
#pragma once

#include "lock/trials.h"

typedef struct ImgDependents ImgDependents;

/* Borrows @under. @ids, which may be NULL, are of targets, each after its parent. */
ImgDependents *img_dependents_new(const ImgTrials *under, const ImgList *ids);

/* Fails with IMG_ERROR_FAILED if one of them cannot be solved on @entry, or does not pass there. */
gboolean img_dependents_try(ImgDependents *dependents, const ImgLockEntry *entry, gboolean again,
                            GError **error);

/* Removes their images from the engine, but for those that were tried last. */
void img_dependents_free(ImgDependents *dependents);
