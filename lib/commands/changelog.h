/* commands/changelog.h: an update in words, for people. The caller frees the results. */
#pragma once

#include "lock/update.h"

/* One line. */
char *img_changelog_summarise(const ImgUpdate *update);

/* Markdown for a pull request, of these ImgUpdate: the images, their culprits, and each change
 * once. */
char *img_changelog_write(const GPtrArray *updates);
