#include "files/libgit.h"

#include <pthread.h>

static void start(void)
{
    git_libgit2_init();
}

void img_libgit_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

gboolean img_libgit_ok(int code, const char *what, GError **error)
{
    if (code >= 0)
        return TRUE;
    const git_error *cause = git_error_last();
    return img_fail(error, IMG_ERROR_INVALID, "git: %s: %s", what,
                    cause ? cause->message : "failed");
}
