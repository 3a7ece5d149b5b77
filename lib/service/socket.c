#include "service/socket.h"

#include "files/disk.h"

#include <fcntl.h>
#include <grp.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

char *img_socket_short_name(const char *path, int *folder_fd)
{
    g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
    *folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return g_strdup_printf("/proc/self/fd/%d/%s", *folder_fd, name);
}

/* The mode is set before the socket has a name, so it is never open to others. */
static gboolean bind_to(int fd, const struct sockaddr_un *address, const char *path,
                        const struct group *group, GError **error)
{
    struct stat status;
    if (lstat(path, &status) == 0) {
        int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        gboolean in_use = connect(probe, (const struct sockaddr *)address, sizeof *address) == 0;
        close(probe);
        if (in_use || !S_ISSOCK(status.st_mode))
            return img_fail(
                error, IMG_ERROR_UNAVAILABLE,
                in_use ? "another imgd is serving %s" : "%s exists, and is not a socket", path);
        unlink(path);
    }
    if (fchmod(fd, 0600) != 0 || bind(fd, (const struct sockaddr *)address, sizeof *address) != 0)
        return img_disk_fail(error, "listen on", path);
    if (group && (chown(path, (uid_t)-1, group->gr_gid) != 0 || chmod(path, 0660) != 0))
        return img_disk_fail(error, "give the group", path);
    if (listen(fd, SOMAXCONN) != 0)
        return img_disk_fail(error, "listen on", path);
    return TRUE;
}

int img_socket_listen(const char *path, const char *group_name, GError **error)
{
    const struct group *group = group_name ? getgrnam(group_name) : NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    if (group_name && !group)
        return img_fail(error, IMG_ERROR_INVALID, "there is no group '%s'", group_name) - 1;
    if (!img_disk_make_folder(folder, error))
        return -1;
    int folder_fd = -1, fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    g_autofree char *name = img_socket_short_name(path, &folder_fd);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, name, sizeof address.sun_path);
    gboolean bound = bind_to(fd, &address, path, group, error);
    close(folder_fd);
    if (!bound)
        close(fd);
    return bound ? fd : -1;
}

void img_socket_notify(const char *state)
{
    const char *name = g_getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!name ||
        g_strlcpy(address.sun_path, name, sizeof address.sun_path) >= sizeof address.sun_path)
        return;
    if (name[0] == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
           offsetof(struct sockaddr_un, sun_path) + strlen(name));
    close(fd);
}
