/* core/release.h: which imgctl this is. */
#pragma once

/* Such as "2.0.0". */
extern const char IMG_RELEASE_VERSION[];

/* The git commit that it was built from, with "-dirty" after it if files differed from that; or
 * "unknown". */
extern const char IMG_RELEASE_COMMIT[];

/* The URL under which its publisher keeps v<version>/<archive>; "" if it was not built for one. */
extern const char IMG_RELEASE_DOWNLOADS[];
