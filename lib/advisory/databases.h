/* advisory/databases.h: the dumps that a catalog's `advisories` names, each opened when it is first
 * needed. Threads may share them. */
#pragma once

#include "advisory/index.h"
#include "config/settings.h"

typedef struct ImgDatabases ImgDatabases;

/* Borrows @settings. Where those name no place, it is OSV's own. */
ImgDatabases *img_databases_new(const ImgSettings *settings);
void img_databases_free(ImgDatabases *databases);

typedef enum { IMG_DATABASE_CURRENT, IMG_DATABASE_OLD, IMG_DATABASE_MISSING } ImgDatabaseState;

typedef struct {
    const ImgEcosystem *ecosystem;
    ImgDatabaseState state;
    char *trouble;   /* Why it is not current; else NULL. */
    ImgIndex *index; /* NULL if it is missing. */
} ImgDatabase;

/* Borrowed: the one that should have @release of @ecosystem, which is "" for PyPI. Fails if its
 * dump is refused, or if its server cannot be asked and no earlier dump has been read. */
const ImgDatabase *img_databases_get(ImgDatabases *databases, ImgTask *task,
                                     const ImgEcosystem *ecosystem, const char *release,
                                     GError **error);

/* Of ImgDatabase, borrowed: all that have been got, by the names of their ecosystems. */
GPtrArray *img_databases_list(ImgDatabases *databases);
