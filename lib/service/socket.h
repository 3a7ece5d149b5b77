/* service/socket.h: the daemon's unix socket. Its path may be longer than the 107 bytes that an
 * address holds, since it lies in the user's workspace. */
#pragma once

#include "core/error.h"

/* Returns a listening descriptor, or -1. Takes the place of a socket that nobody listens on. */
int img_socket_listen(const char *path, const char *group, GError **error);

/* A short name for @path, which holds while *@folder_fd is open. The caller closes that. */
char *img_socket_short_name(const char *path, int *folder_fd);

/* Tells systemd @state, such as "READY=1", if it is waiting to hear. */
void img_socket_notify(const char *state);
