/* probe/optional.h: telling the parts of Python's packages that users need from those that only
 * came along. */
#pragma once

#include "probe/import.h"

/* Whether the file at @path only came with a dependency, of packages that import without loading
 * it. */
gboolean img_optional_file(const ImgImage *image, const char *path);

/* Whether the failure of a root will break a user, and does not only concern an optional part. */
gboolean img_optional_is_fault(const ImgImage *image, ImgPython *python, const ImgImport *root);
