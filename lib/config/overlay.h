/* config/overlay.h: a workspace's copy of a table, laid over the installed one. Pure. */
#pragma once

#include "files/fileset.h"

/* Replaces each table in @files that differs from its counterpart in @installed by the two joined.
 * A row of the copy changes the installed row of that name, in the columns that the copy has, or is
 * added. Rows that the copy lacks stay, so an upgrade's new rows apply. */
gboolean img_overlay_tables(ImgFileSet *files, const ImgFileSet *installed, GError **error);
