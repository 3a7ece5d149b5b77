/* commands/night.h: the commands of one night: prune, build, audit, look at the bases, sync,
 * collect, update. */
#pragma once

#include "commands/call.h"
#include "commands/memory.h"

/* How each warning starts that names new advisories, which no later night repeats. */
#define IMG_NEW_ADVISORY "new advisor"

typedef struct ImgNight {
    const ImgCommand *command;
    ImgSite site;
    ImgTask *task;
    const ImgSettings *settings; /* Those of the site's catalog; NULL if that cannot be read. */
    const char *commit;          /* Of the site's catalog; NULL if that is not known. */
    const char *stale_because;   /* Why the job was not given the newest catalog, or NULL. */

    /* When a job first had the image @name; 0 if none has. */
    gint64 (*first_seen)(const char *name, void *data);
    /* Commits @lock, the text of a lock file, for review. Returns the commit's id, which the caller
     * frees. */
    char *(*propose)(const struct ImgNight *night, const char *lock, const char *message,
                     GError **error);
    void *data;
    const ImgMemory *memory; /* The night adds to its maps. */
} ImgNight;

/* The result is a build's, with "counts" and "warnings", and "prune", "audit", "sync", "gc" and
 * "update" where those ran. It has any "news", and in "first_told" those that are new to the
 * memory. With an @obstacle nothing runs, and that is the night's failure. */
json_t *img_night_run(const ImgNight *night, const GError *obstacle);
