/* task/parallel.h: running straight-line code on several threads. */
#pragma once

#include "task/task.h"

/* Calls @work for each index below @count, in order, on at most @threads threads, and waits. */
void img_parallel(gsize count, guint threads, void (*work)(gsize index, void *data), void *data);

/* Calls @work for each index below @count, in order, on at most @threads threads, and waits. A
 * failure stops no other call, and the error is that of the lowest index. @work always gets an
 * @error that it can read back. */
gboolean img_parallel_try(gsize count, guint threads,
                          gboolean (*work)(gsize index, void *data, GError **error), void *data,
                          GError **error);

/* Lets a limited number of threads into a stretch of code. */
typedef struct ImgGate ImgGate;

ImgGate *img_gate_new(guint places);
gboolean img_gate_enter(ImgGate *gate, ImgTask *task, GError **error);
void img_gate_leave(ImgGate *gate);
guint img_gate_size(const ImgGate *gate);
void img_gate_resize(ImgGate *gate, guint places);
void img_gate_free(ImgGate *gate);

/* Remembers results by key, so that what several threads want is worked out once. */
typedef struct ImgOnce ImgOnce;
typedef gpointer (*ImgOnceWork)(ImgTask *task, void *data, GError **error); /* NULL is failure. */

/* The results of work whose answer is yes or no. */
#define IMG_ONCE_YES GINT_TO_POINTER(1)
#define IMG_ONCE_NO GINT_TO_POINTER(2)

ImgOnce *img_once_new(void);

/* The first caller with a @key runs @work. The others wait, and get its result or its error.
 * A fault of the host's is remembered only for as long as it took to happen: it may pass, and what
 * is slow to fail must not be tried by every caller.
 * The result is borrowed from @once, which frees it with @result_free unless that is NULL. It must
 * not be changed. */
gpointer img_once(ImgOnce *once, const char *key, ImgTask *task, ImgOnceWork work, void *data,
                  GDestroyNotify result_free, GError **error);

void img_once_free(ImgOnce *once);
