/* files/lease.h: temporary folders that belong to whoever holds a lock on them. The system drops
 * the lock with its holder, so neither a slow job nor a wrong clock makes one look abandoned. */
#pragma once

#include "core/error.h"

typedef struct {
    char *path;
    int fd;
} ImgLease;

/* Makes a folder whose path is @prefix and a few more characters. */
ImgLease *img_lease_new(const char *prefix, GError **error);

/* A share in the folder at @path; NULL if it is not there, or is being removed. */
ImgLease *img_lease_join(const char *path);

/* The folder for the caller alone; NULL if it is not there, or anyone has a share in it. */
ImgLease *img_lease_seize(const char *path);

/* Removes the folder. It loses its name first, so that half of it is never taken for the whole. */
void img_lease_discard(const ImgLease *lease);

/* Lets go, and leaves the folder. Accepts NULL. */
void img_lease_free(ImgLease *lease);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgLease, img_lease_free)

/* A folder in the system's place for temporary files, which freeing removes. Making one also
 * removes those that killed processes left. */
typedef ImgLease ImgScratch;
ImgScratch *img_scratch_new(GError **error);
void img_scratch_free(ImgScratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgScratch, img_scratch_free)
