#include "core/counted.h"

#include <stdatomic.h>
#include <stddef.h>

typedef union {
    atomic_size_t owners;
    max_align_t alignment;
} Header;

void *img_counted_copy(const void *value, gsize size)
{
    Header *header = g_malloc(sizeof *header + size);
    atomic_init(&header->owners, 1);
    return memcpy(header + 1, value, size);
}

void *img_counted_ref(const void *value)
{
    atomic_fetch_add(&((Header *)value - 1)->owners, 1);
    return (void *)value;
}

void img_counted_unref(void *value, GDestroyNotify clear)
{
    if (!value)
        return;
    Header *header = (Header *)value - 1;
    if (atomic_fetch_sub(&header->owners, 1) > 1)
        return;
    clear(value);
    g_free(header);
}
