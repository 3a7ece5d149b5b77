#include "files/limit.h"

#include <glib.h>
#include <sys/resource.h>

/* Some programs that we start close every descriptor up to the limit. */
enum { ENOUGH = 65536 };

void img_limit_raise(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= ENOUGH)
        return;
    limit.rlim_cur = MIN(limit.rlim_max, ENOUGH);
    (void)setrlimit(RLIMIT_NOFILE, &limit);
}
