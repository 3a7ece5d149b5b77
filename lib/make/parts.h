/* make/parts.h: parts, which are made once, and kept as stocks. The engine holds one as an image
 * only where it has made it, or where steps must copy it in. */
#pragma once

#include "make/builder.h"

/* Has the engine hold @part: as it is, from its stock or made anew. The result is borrowed. */
const ImgLocalImage *img_parts_get(const ImgTargetBuilder *builder, ImgTask *task,
                                   const ImgPart *part, GError **error);

/* Borrowed: the stock of @part, as it is known or made anew. */
const ImgStock *img_parts_stock(const ImgTargetBuilder *builder, ImgTask *task, const ImgPart *part,
                                GError **error);

/* When the engine's image of @part was made, in nanoseconds; G_MAXINT64 if it cannot be had. */
gint64 img_parts_made_at(const ImgTargetBuilder *builder, ImgTask *task, const ImgPart *part);
