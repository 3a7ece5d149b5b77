/* What Debian 12's static libraries call, and glibc 2.28 lacks. Only the release archive has it. */
#include <errno.h>

int close_range(unsigned first, unsigned last, int flags);

/* GLib then closes them one by one. */
int close_range(unsigned first, unsigned last, int flags)
{
    (void)first, (void)last, (void)flags;
    errno = ENOSYS;
    return -1;
}
