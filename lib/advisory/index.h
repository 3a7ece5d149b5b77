/* advisory/index.h: one dump, sorted by package in an SQLite file so that it is read only once. It
 * is a cache, of format 1: whatever is wrong with it, it is made again. Threads may share one. */
#pragma once

#include "advisory/dump.h"
#include "advisory/ecosystem.h"
#include "advisory/osv.h"

typedef struct ImgIndex ImgIndex;

typedef struct {
    char *place, *stamp; /* As the ImgDump had them. */
    gint64 written;
    gint64 records;
    gint64 newest; /* When the newest record was modified; 0 if none says. */
} ImgIndexFacts;

/* Replaces the file at @path, unless @dump is refused. */
gboolean img_index_write(const char *path, const ImgEcosystem *ecosystem, ImgDump *dump,
                         ImgTask *task, GError **error);

/* NULL if there is no sound one at @path. */
ImgIndex *img_index_open(const char *path, const ImgEcosystem *ecosystem);
void img_index_free(ImgIndex *index); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgIndex, img_index_free)

const ImgIndexFacts *img_index_facts(const ImgIndex *index);

/* Whether any record is for @release. */
gboolean img_index_has_release(ImgIndex *index, const char *release);

/* Whether a record has @name as its id or an alias. */
gboolean img_index_has_advisory(ImgIndex *index, const char *name);

/* An advisory that affects one version of a package. */
typedef struct {
    const ImgAdvisory *advisory;
    char *fixed;    /* The first later version that it does not affect; NULL if none is known. */
    char *paid_fix; /* One that needs a subscription, if there is no other; else NULL. */
} ImgHit;

/* Of ImgHit, borrowed from @index. */
const GPtrArray *img_index_look_up(ImgIndex *index, const char *release, const char *name,
                                   const char *version, GError **error);

/* Adds to @text pip's constraints against the malicious packages in an @index of PyPI. */
void img_index_list_bans(ImgIndex *index, GString *text);

/* Adds to @text a line for each version that mends an advisory of @release: @lead, the package and
 * the version, parted by tabs. */
void img_index_list_fixes(ImgIndex *index, const char *release, const char *lead, GString *text);
