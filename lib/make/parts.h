/* make/parts.h: parts, which are made once, and kept in the engine and in the registry. There
 * one is filed like an image: under its key, as build-<key>-<stamp>. */
#pragma once

#include "make/builder.h"

/* Has the engine hold @part: as it is, pulled or made anew. The result is borrowed. */
const ImgLocalImage *img_parts_get(const ImgTargetBuilder *builder, ImgTask *task,
                                   const ImgPart *part, GError **error);

/* The files of @part, as img_extract_changes() gives them. */
ImgFileTree *img_parts_files(const ImgTargetBuilder *builder, ImgTask *task, const ImgPart *part,
                             GError **error);

/* Borrowed: the stamp of the run that made a part's @image, which may be NULL; or NULL. */
const char *img_parts_stamp(const ImgLocalImage *image);

/* Borrowed, or NULL: the newest build of @part in @ledger, but one from a clock that was ahead only
 * if there is no other. */
const ImgBuild *img_parts_find_stored(const ImgLedger *ledger, const ImgPart *part);

/* When @part was made, in nanoseconds; G_MAXINT64 if it cannot be had. */
gint64 img_parts_made_at(const ImgTargetBuilder *builder, ImgTask *task, const ImgPart *part);
