/* pipeline/parts.h: parts, which are made once, and kept in the engine and in the registry. There
 * one is filed like an image: under its key, as build-<key>-<stamp>. */
#pragma once

#include "pipeline/builder.h"

#define IMG_PARTS_NAME "imgctl-parts" /* What they are published as. */

/* Has the engine hold @part: as it is, pulled or made anew. The result is borrowed. */
const ImgLocalImage *img_parts_get(const ImgTargetBuilder *builder, ImgTask *task,
                                   const ImgPart *part, GError **error);

/* Its files, as img_extract_changes() gives them. */
ImgFileTree *img_parts_files(const ImgTargetBuilder *builder, ImgTask *task, const ImgPart *part,
                             GError **error);

/* Pushes those of the target's parts that the registry lacks. A failure is only a note. */
void img_parts_publish(ImgHosts *hosts, ImgTask *task, const ImgTarget *target);

/* When @part was made, in nanoseconds; G_MAXINT64 if it cannot be had. */
gint64 img_parts_made_at(const ImgTargetBuilder *builder, ImgTask *task, const ImgPart *part);
