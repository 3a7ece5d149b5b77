/* make/ahead.h: giving the engine and the registry an image's lowest layers while the higher ones
 * are still being made. An engine unpacks on one core, so that is best begun early. It only saves
 * time: nothing here fails. Private to this folder. */
#pragma once

#include "make/foundation.h"

typedef struct ImgAhead ImgAhead;

/* Borrows its arguments. @foundation need not be made yet. */
ImgAhead *img_ahead_new(const ImgTargetBuilder *builder, ImgTask *task, const ImgBase *base,
                        const ImgFoundation *foundation);

/* Adds the next wheel of IMG_SPLIT_HUGE or more, in the order of their names. */
void img_ahead_add(ImgAhead *ahead, const ImgStock *wheel);

/* Sends the layers of the large packages so far, which will lie lowest. */
void img_ahead_send(ImgAhead *ahead);

/* The engine then keeps those layers only in the images that have them by now. Accepts NULL. */
void img_ahead_free(ImgAhead *ahead);
