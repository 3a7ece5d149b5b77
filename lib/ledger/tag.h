/* ledger/tag.h: the grammar of the tags that say what has become of one name's builds. Pure.
 *
 * Registries cannot compare and swap, so the state is marks: tags that are only ever added.
 *
 *     build-<build>               it passed all that could run where it was built
 *     checked-<build>-<hash>      the same again, under another hash than its label has
 *     pass-<build>-<hash>         it passed the checks with that hash
 *     fail-<build>-<hash>         it failed them
 *     on-<build>-<hash>           one kind of machine passed it; the hash covers that kind
 *     hold-<build>                it was rolled back
 *     orphan-<build>              the parent's build under it was rolled back
 *     want-<key>-<stamp>-<hash>   the run with that stamp wants that key; on what `latest` named
 *     promo-<key>-<stamp>-<hash>  the run with that stamp and those checks moved `latest` here
 *     for-<key>-<hash>-<source>-<release>-<turn>
 *                                 a builder took that source to mean that key and those checks:
 *                                 see ledger/claim.h
 *
 * One more is on an image of its own, the build with a layer that holds the GPU checks:
 *
 *     kit-<build>-<hash>          the hash covers that layer
 *
 * A <build> is <key>-<stamp>, and stamps sort by time: see ledger/stamp.h. A rollback's promo has
 * no hash. Two tags move for consumers: `latest` and <key>.
 *
 * A candidate, or one platform of an index, has no <key> by which to find it while a list of tags
 * is old. So build-<key> moves to the newest of those.
 *
 * An image with several platforms has a build for each, under that platform's key, and one for
 * their index, under a key that is made of theirs. Only the index is promoted. */
#pragma once

#include <glib.h>

#define IMG_LATEST "latest"

enum { IMG_KEY_LENGTH = 16, IMG_TAG_LIMIT = 128 };

typedef enum {
    IMG_MARK_BUILD,
    IMG_MARK_CHECKED,
    IMG_MARK_PASS,
    IMG_MARK_FAIL,
    IMG_MARK_HOLD,
    IMG_MARK_ORPHAN,
    IMG_MARK_MACHINE,
    IMG_MARK_KIT,
    IMG_MARK_WANT, /* From here on they tell of a run, and may be on any build. */
    IMG_MARK_PROMO,
    IMG_MARK_CLAIM,
} ImgMarkKind;

typedef struct {
    ImgMarkKind kind;
    char build[IMG_TAG_LIMIT + 1]; /* Of a claim, only its key. */
    char key[IMG_KEY_LENGTH + 1];
    const char *hash; /* All after that, in the text that was parsed; NULL if there is no more. */
} ImgMark;

/* FALSE if @tag is no mark. */
gboolean img_mark_parse(const char *tag, ImgMark *mark);

/* Parses a mark that may have a name and a dash before it, as in a repository that several names
 * share. */
gboolean img_mark_parse_after_name(const char *tag, ImgMark *mark);

/* @hash may be NULL. */
char *img_mark_format(ImgMarkKind kind, const char *build, const char *hash);

/* The tag build-<key>, where @build is a <key> or a <build>. */
char *img_tag_of_newest(const char *build);

/* Whether @text, which may be NULL, is a <build>. */
gboolean img_tag_is_build(const char *text);

/* Whether @text is a <hash>. */
gboolean img_tag_is_hash(const char *text);
