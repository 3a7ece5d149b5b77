/* layer/rpmdb.h: the packages in RPM's database, read without rpm. */
#pragma once

#include "core/error.h"

/* Whether the file at @path in an image is RPM's database. */
gboolean img_rpmdb_is_at(const char *path);

/* What `rpm -qa` would print of @database in IMG_RPM_FORMAT. It is SQLite's, as in RHEL 9, or
 * Berkeley DB's, as in RHEL 8. What cannot be understood is left out. Fails if SQLite's cannot be
 * copied to a temporary file. */
char *img_rpmdb_list(GBytes *database, GError **error);
