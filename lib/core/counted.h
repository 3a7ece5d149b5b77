/* core/counted.h: values that last until their last owner lets go, on whichever thread. GLib's
 * g_atomic_rc_box will not do: ThreadSanitizer cannot see its count, and takes each last release
 * for a race. */
#pragma once

#include <glib.h>

/* As img_new(), with one owner. */
#define img_counted_new(type, ...) ((type *)img_counted_copy(&(type){__VA_ARGS__}, sizeof(type)))
void *img_counted_copy(const void *value, gsize size);

void *img_counted_ref(const void *value);

/* Lets go of @value, which may be NULL. For its last owner, calls @clear and frees it. */
void img_counted_unref(void *value, GDestroyNotify clear);

/* Defines <prefix>_ref() and <prefix>_unref(), whose parameter is called @value, for a @type whose
 * members are freed by @clear. Each accepts NULL. */
#define IMG_DEFINE_COUNTED(type, prefix, value, clear)                                             \
    type *prefix##_ref(const type *value)                                                          \
    {                                                                                              \
        return value ? img_counted_ref(value) : NULL;                                              \
    }                                                                                              \
    void prefix##_unref(type *value)                                                               \
    {                                                                                              \
        img_counted_unref(value, (GDestroyNotify)(clear));                                         \
    }
