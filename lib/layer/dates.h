/* layer/dates.h: the times of the files in a tree.
 *
 * make, Python and ccache go by times, so a file keeps the one that it has in the engine. The
 * exception is a file on which one of our installers has left the time of the build, since that
 * would make every build's layers new. It gets a time that is the same in every build, and that
 * those programs take the same way:
 *
 * - If it replaces a file of the base, or the system's packages have generated it, that is just
 *   after all of the base and those packages. So what was made of the old file is out of date.
 * - Else, in a package, it is the newest time that the package has of its own.
 * - Where there is no such time, one is drawn from a hash. So two builds of a compiler differ. */
#pragma once

#include "layer/filetree.h"

/* Whose commands have made a tree. */
typedef enum {
    IMG_MAKER_INSTALLERS, /* Only ours. */
    IMG_MAKER_BOTH,       /* Ours and the workspace's own components. Only packages are dated. */
    IMG_MAKER_USER,       /* An entry's `files` and `run`. Nothing is dated. */
} ImgMaker;

/* The time of a folder that our installers have made, in nanoseconds: 2000-01-01. A zip, and so a
 * wheel, cannot hold one from before 1980. */
#define IMG_DATES_EPOCH G_GINT64_CONSTANT(946684800000000000)

/* Sets is_recent on the nodes of @tree that have the time at which a step wrote them. A part may
 * have been made long before it was copied, but not before @parts_since, in nanoseconds. The tree
 * must have its owners. @base, which may be NULL, lists what lies under it. */
void img_dates_find_recent(ImgFileTree *tree, const ImgFileTree *base, gint64 parts_since);

/* Gives the recent nodes that our installers have made their lasting times, and has Python's
 * bytecode follow its source. The nodes that stay recent are taken out of their packages. */
gboolean img_dates_settle(ImgFileTree *tree, const ImgFileTree *base, ImgMaker maker,
                          GError **error);

/* The latest time of a file in @tree that is not in the future, in nanoseconds; 0 for NULL. */
gint64 img_dates_newest(const ImgFileTree *tree);
