/* config/condalock.h: what micromamba does not take from a conda-lock.yml: its packages for pip,
 * and what it was made of. For config/project.c. */
#pragma once

#include "config/project.h"

/* Adds two files to @project, whose lock has @text. `.imgctl-listed.tsv` has the platform, name,
 * version, SHA-256 and URL of each package for pip. `.imgctl-wanted.txt` has the conda packages
 * that the lock's sources ask for, and goes into @meaning. Fails if the lock lacks one for pip.
 * @category is taken beside `main`, and may be NULL. */
gboolean img_conda_lock_read(const ImgWorkspace *workspace, ImgProject *project, const char *text,
                             const char *category, ImgList *meaning, GError **error);
