/* core/new.h: a struct on the heap, written as its initializer is. */
#pragma once

#include <glib.h>

/* Members that are not given are zero. It is freed with g_free(). */
#define img_new(type, ...) ((type *)g_memdup2(&(type){__VA_ARGS__}, sizeof(type)))
