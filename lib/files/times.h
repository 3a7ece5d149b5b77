/* files/times.h: the times with which files reach a build. Pure.
 *
 * make goes by times, so a file must look newer than all that an earlier build made of it, in the
 * base or in a cache mount. Its time on disk cannot promise that: a parent image may have been
 * built after the checkout. So every file is made new, and only their order is taken from disk. */
#pragma once

#include "files/fileset.h"

/* In nanoseconds since 1970. */
typedef struct {
    gint64 after; /* Nothing that the build starts from is newer than this. */
    gint64 now;
} ImgTimeSpan;

/* A copy of @files in which the newest have the time span.now, and the others keep their order just
 * before it. They are a second apart if the span has room, since some builders keep only seconds.
 * Files that were written in one go, as by a checkout, get one time. The caller owns the copy. */
ImgFileSet *img_times_renew(const ImgFileSet *files, ImgTimeSpan span);
