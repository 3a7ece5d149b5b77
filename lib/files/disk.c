#include "files/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

gboolean img_disk_fail(GError **error, const char *verb, const char *path)
{
    int cause = errno;
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "cannot %s %s: %s", verb, path,
                g_strerror(cause));
    return FALSE;
}

gboolean img_disk_make_folder(const char *path, GError **error)
{
    if (g_mkdir_with_parents(path, 0777) != 0)
        return img_disk_fail(error, "make", path);
    return TRUE;
}

static gboolean make_parent(const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return img_disk_make_folder(parent, error);
}

gboolean img_disk_write(const char *path, const void *data, gssize size, GError **error)
{
    if (!make_parent(path, error))
        return FALSE;
    return g_file_set_contents(path, data, size, error);
}

static gboolean pour(ImgStream content, int fd, const char *path, GError **error)
{
    char buffer[1 << 16];
    gssize count = 0;
    while ((count = content.read(content.source, buffer, sizeof buffer, error)) > 0) {
        errno = ENOSPC; /* What a short write means. */
        if (write(fd, buffer, count) != count)
            return img_disk_fail(error, "write", path);
    }
    return count == 0;
}

gboolean img_disk_write_stream(const char *path, ImgStream content, GError **error)
{
    if (!make_parent(path, error))
        return FALSE;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *partial = g_build_filename(folder, ".imgctl-XXXXXX", NULL);
    int fd = g_mkstemp_full(partial, O_WRONLY | O_CLOEXEC, 0666);
    if (fd < 0)
        return img_disk_fail(error, "write", path);
    gboolean written = pour(content, fd, path, error);
    close(fd);
    if (written && rename(partial, path) != 0)
        written = img_disk_fail(error, "write", path);
    if (!written)
        unlink(partial);
    return written;
}

gboolean img_disk_link(const char *target, const char *path, GError **error)
{
    unlink(path);
    if (!make_parent(path, error))
        return FALSE;
    if (symlink(target, path) != 0)
        return img_disk_fail(error, "write", path);
    return TRUE;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    (void)remove(path);
    return 0;
}

void img_disk_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
