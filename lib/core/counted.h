/* core/counted.h: values that last until their last owner lets go, on whichever thread. GLib's
 * g_atomic_rc_box will not do: ThreadSanitizer cannot see its count, and takes each last release
 * for a race. */
#pragma once

#include <glib.h>

/* Zeroed, and with one owner. */
#define img_counted_new(type) ((type *)img_counted_alloc(sizeof(type)))
void *img_counted_alloc(gsize size);

void *img_counted_ref(const void *value);

/* Lets go of @value, which may be NULL. For its last owner, calls @clear and frees it. */
void img_counted_unref(void *value, GDestroyNotify clear);
