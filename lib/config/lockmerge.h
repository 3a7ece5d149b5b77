/* config/lockmerge.h: writing the lock file, which others may have changed while we solved. */
#pragma once

#include "config/lockfile.h"

/* Reads the lock file of the workspace in @folder again, and changes in it only the entries in
 * which @after differs from @before. An entry that others have changed too stays theirs: the rest
 * is then written, and it fails with IMG_ERROR_FAILED, naming those. */
gboolean img_lock_save_changes(const ImgLock *before, const ImgLock *after, const char *folder,
                               GError **error);
