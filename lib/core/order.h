/* core/order.h: which of two versions of a package is the newer, as its own installer has it. Pure.
 */
#pragma once

#include <glib.h>

/* An RPM's version that starts with this has an epoch that equals every other. */
#define IMG_ANY_EPOCH "*:"

/* Orders as strcmp() does. @kind is "deb", "rpm" or "pypi"; any other is read as Python's are where
 * both can be, and else as Debian's. An RPM's version that has no release equals all its releases.
 */
int img_order_compare(const char *kind, const char *a, const char *b);
