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
 * A <build> is <key>-<stamp>, and stamps sort by time: see ledger/stamp.h. A rollback's promo has
 * no hash. */
#pragma once

#include "config/workspace.h"
#include "ledger/stamp.h"
#include "registry/client.h"

#define IMG_SHELF_BUILD "([0-9a-f]{16})-([0-9]{8}T[0-9]{6}Z-[0-9]+)"

/* Those tags. Its groups are the word, the build, the key, the stamp and the hash. */
#define IMG_SHELF_FIXED_TAG                                                                        \
    "(build|checked|pass|fail|hold|promo)-(" IMG_SHELF_BUILD ")"                                   \
    "(?:-([0-9a-f]+))?"

typedef struct {
    char *name, *repository;
    char *prefix;   /* Before every tag: "<name>-" in a shared repository, else "". */
    json_t *builds; /* Newest first: {build, key, stamp, held, pass[], fail[], checked[]}. */
    json_t *promos; /* Newest first: {key, stamp, checks, tag}. */
    json_t *tags;   /* Every tag under the prefix, without it. That is: */
    json_t *listed; /* those in the last list, */
    json_t *asked;  /* corrected by those that were asked for or written -> a digest, or null. */
} ImgShelf;

/* An empty shelf. Fails if the catalog names no registry, or if @name is too long for its tags. */
ImgShelf *img_shelf_new(const ImgWorkspace *workspace, const char *name, GError **error);
void img_shelf_free(ImgShelf *shelf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgShelf, img_shelf_free)

gboolean img_shelf_is_configured(const ImgWorkspace *workspace);

/* These two replace its builds and promos. The first takes a list of the repository's @tags; the
 * second what one tag, without the prefix, was found to point at, which may be NULL. */
void img_shelf_read(ImgShelf *shelf, const json_t *tags);
void img_shelf_learn(ImgShelf *shelf, const char *own, const char *digest);

/* Borrowed, or NULL: what has been learnt of the tag made of one or two words. */
const char *img_shelf_known_digest(const ImgShelf *shelf, const char *first, const char *second);

/* Borrowed, or NULL: a build by its name; the one that `latest` is known to point at; and the last
 * stamp of any build or promo. */
const json_t *img_shelf_build(const ImgShelf *shelf, const char *build);
const json_t *img_shelf_latest(const ImgShelf *shelf);
const char *img_shelf_newest_stamp(const ImgShelf *shelf);

/* Borrowed, or NULL: the newest build of @key; the newest that is neither held nor failed under the
 * checks @hash; and the newest of those that passed them. */
const json_t *img_shelf_newest(const ImgShelf *shelf, const char *key);
const json_t *img_shelf_usable(const ImgShelf *shelf, const char *key, const char *hash);
const json_t *img_shelf_passed(const ImgShelf *shelf, const char *key, const char *hash);

/* The stamp of a run that began at @time, where the shelf's newest is from the future of @now: see
 * img_stamp_derive(). The caller frees it. */
char *img_shelf_derive_stamp(const ImgShelf *shelf, gint64 time, gint64 now);

/* The whole tag for up to three words, joined by dashes. The caller frees it. */
char *img_shelf_tag(const ImgShelf *shelf, const char *first, const char *second,
                    const char *third);
