/* task/mutex.h: a mutex held to the end of a scope. POSIX's, since ThreadSanitizer cannot see into
 * GLib's. Zeroed memory is an unlocked one, on Linux. */
#pragma once

#include <pthread.h>

typedef pthread_mutex_t ImgMutex;

static inline void img_mutex_release(ImgMutex **mutex)
{
    pthread_mutex_unlock(*mutex);
}

#define IMG_LOCKED(mutex)                                                                          \
    __attribute__((cleanup(img_mutex_release), unused)) ImgMutex *held =                           \
        (pthread_mutex_lock(mutex), (mutex))
