/* core/counted.h: values that last until their last owner lets go, on whichever thread. As GLib's
 * g_atomic_rc_box, whose count ThreadSanitizer cannot see. */
#pragma once

#include <glib.h>

/* Zeroed, and with one owner. */
#define img_counted_new(type) ((type *)img_counted_alloc(sizeof(type)))
void *img_counted_alloc(gsize size);

void *img_counted_ref(const void *value);

/* The last calls @clear, and frees it. */
void img_counted_unref(void *value, GDestroyNotify clear);
