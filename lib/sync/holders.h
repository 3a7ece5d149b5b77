/* sync/holders.h: the repository in which this user last put a blob, kept in the cache folder. It
 * is only a hint: a registry is asked to mount the blob from there, and may refuse. */
#pragma once

/* A repository on the host of @repository that had the blob @digest, or NULL. */
char *img_holders_find(const char *repository, const char *digest);

void img_holders_note(const char *repository, const char *digest);
