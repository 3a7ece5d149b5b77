/* make/wheelstocks.h: a stock for each of an entry's wheels. Those that are not known are
 * installed, each by itself, in one container. Private to this folder. */
#pragma once

#include "make/ahead.h"

typedef struct {
    char *key;
    const ImgPackagePin *pin;
    const ImgStock *stock; /* Borrowed. NULL until it is obtained, or if it does not install. */
} ImgWheel;

/* What wheels are installed on. All of it is borrowed. */
typedef struct {
    const ImgTargetBuilder *builder;
    ImgTask *task;
    const ImgBase *base;
    const ImgFoundation *foundation;
    ImgAhead *ahead; /* Gets those that are installed, as they are done. */
} ImgWheelSite;

/* Fills in the stocks of @wheels, which are of ImgWheel in the order of their layers. */
gboolean img_wheel_stocks_obtain(const ImgWheelSite *site, const GPtrArray *wheels, GError **error);
