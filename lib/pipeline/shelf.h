/* pipeline/shelf.h: where one name is published, and what the tags there say.
 *
 * Registries cannot compare and swap, so the state is tags that are only ever added:
 *
 *     build-<build>               it passed all that could run where it was built
 *     checked-<build>-<hash>      the same again, under another hash than its label has
 *     pass-<build>-<hash>         it passed the checks with that hash
 *     fail-<build>-<hash>         it failed them
 *     hold-<build>                it was rolled back
 *     promo-<key>-<stamp>-<hash>  the run with that stamp and those checks moved `latest` here
 *
 * A <build> is <key>-<stamp>, and stamps sort by time. A rollback's promo has no hash. */
#pragma once

#include "registry/client.h"
#include "spec/workspace.h"

/* Those tags. Its groups are the word, the build, the key, the stamp and the hash. */
#define IMG_SHELF_FIXED_TAG                                                                        \
    "(build|checked|pass|fail|hold|promo)-(([0-9a-f]{16})-([0-9]{8}T[0-9]{6}Z-[0-9]+))"            \
    "(?:-([0-9a-f]+))?"

typedef struct {
    char *repository;
    char *prefix;   /* Before every tag: "<name>-" in a shared repository, else "". */
    json_t *builds; /* Newest first: {build, key, stamp, held, pass[], fail[], checked[]}. */
    json_t *promos; /* Newest first: {key, stamp, checks, tag}. */
    json_t *tags;   /* Every tag under the prefix, without it. */
} ImgShelf;

/* An empty shelf. Fails if the catalog names no registry, or if @name is too long for its tags. */
ImgShelf *img_shelf_new(const ImgWorkspace *workspace, const char *name, GError **error);
void img_shelf_free(ImgShelf *shelf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgShelf, img_shelf_free)

gboolean img_shelf_is_configured(const ImgWorkspace *workspace);

/* Replaces what it holds with what the repository's @tags say. Pure. */
void img_shelf_read(ImgShelf *shelf, const json_t *tags);
gboolean img_shelf_refresh(ImgShelf *shelf, ImgRegistry *registry, ImgTask *task, GError **error);

/* Borrowed, or NULL: the newest build of @key; the newest that is neither held nor failed under the
 * checks @hash; and the newest of those that passed them. */
const json_t *img_shelf_newest(const ImgShelf *shelf, const char *key);
const json_t *img_shelf_usable(const ImgShelf *shelf, const char *key, const char *hash);
const json_t *img_shelf_passed(const ImgShelf *shelf, const char *key, const char *hash);

/* The whole tag for up to three words, joined by dashes. The caller frees these. */
char *img_shelf_tag(const ImgShelf *shelf, const char *first, const char *second,
                    const char *third);
char *img_shelf_digest(const ImgShelf *shelf, ImgRegistry *registry, ImgTask *task,
                       const json_t *build, GError **error);

/* A stamp for a run that began at @time: 20260131T030000Z-<milliseconds><3 random digits>. */
char *img_stamp_new(gint64 time);
gint64 img_stamp_time(const char *stamp);
