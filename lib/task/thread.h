/* task/thread.h: threads on which a signal handler can run even after a stack overflow. */
#pragma once

#include <glib.h>
#include <pthread.h>

/* Calls @work on this thread, with a spare stack for handlers. */
void img_thread_guard(void (*work)(void *data), void *data);

/* Calls @work on a new thread, with a spare stack for handlers. FALSE if none can be started. */
gboolean img_thread_start(pthread_t *thread, void (*work)(void *data), void *data);
