#include "files/lease.h"

#include "files/disk.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCRATCH_PREFIX "imgctl-scratch-"

enum { ATTEMPTS = 10 };

static ImgLease *take(const char *path, int how)
{
    g_autoptr(ImgLease) lease = img_new(
        ImgLease, g_strdup(path), open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (lease->fd < 0 || flock(lease->fd, how | LOCK_NB) != 0)
        return NULL;
    /* It may have been discarded between the opening and the lock. */
    struct stat locked, named;
    if (fstat(lease->fd, &locked) != 0 || lstat(path, &named) != 0 || locked.st_ino != named.st_ino)
        return NULL;
    return g_steal_pointer(&lease);
}

ImgLease *img_lease_join(const char *path)
{
    return take(path, LOCK_SH);
}

ImgLease *img_lease_seize(const char *path)
{
    return take(path, LOCK_EX);
}

ImgLease *img_lease_new(const char *prefix, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(prefix);
    if (!img_disk_make_folder(parent, error))
        return NULL;
    /* A sweep may get to the new folder before we do. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        g_autofree char *path = g_strconcat(prefix, "XXXXXX", NULL);
        if (!g_mkdtemp(path))
            break;
        ImgLease *lease = img_lease_join(path);
        if (lease)
            return lease;
    }
    img_disk_fail(error, "make a folder in", parent);
    return NULL;
}

void img_lease_discard(const ImgLease *lease)
{
    g_autofree char *parent = g_path_get_dirname(lease->path);
    g_autofree char *aside = g_strdup_printf("%s/" SCRATCH_PREFIX "%08x", parent, g_random_int());
    if (rename(lease->path, aside) == 0)
        img_disk_remove(aside);
}

void img_lease_free(ImgLease *lease)
{
    if (!lease)
        return;
    if (lease->fd >= 0)
        close(lease->fd);
    g_free(lease->path);
    g_free(lease);
}

static void sweep(const char *parent)
{
    g_autoptr(GDir) entries = g_dir_open(parent, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (!g_str_has_prefix(name, SCRATCH_PREFIX))
            continue;
        g_autofree char *path = g_build_filename(parent, name, NULL);
        g_autoptr(ImgLease) abandoned = img_lease_seize(path);
        struct stat status;
        if (abandoned && fstat(abandoned->fd, &status) == 0 && status.st_uid == geteuid())
            img_disk_remove(path);
    }
}

ImgScratch *img_scratch_new(GError **error)
{
    g_autofree char *parent = g_canonicalize_filename(g_get_tmp_dir(), NULL);
    g_autofree char *prefix = g_build_filename(parent, SCRATCH_PREFIX, NULL);
    sweep(parent);
    g_autoptr(GError) cause = NULL;
    ImgScratch *scratch = img_lease_new(prefix, &cause);
    if (!scratch)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "%s; TMPDIR names another folder",
                             cause->message);
    return scratch;
}

void img_scratch_free(ImgScratch *scratch)
{
    if (scratch)
        img_disk_remove(scratch->path);
    img_lease_free(scratch);
}
