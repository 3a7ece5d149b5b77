/* ledger/ledger.h: what the tags of one name say of its builds. Pure: it knows what it is told.
 *
 * It is told lists of tags, which may be minutes old, and single tags' digests, which correct them.
 * Tags are given without the prefix that a shared repository puts before them. A lookup returns
 * what is borrowed, or NULL. */
#pragma once

#include "core/map.h"
#include "ledger/tag.h"

/* What the parent's present checks, and its rollbacks, have made of the build under a child's. */
typedef enum {
    IMG_FOOTING_SOUND,
    IMG_FOOTING_UNTESTED,
    IMG_FOOTING_FAILED,
    IMG_FOOTING_HELD
} ImgFooting;

/* A build or a promo lasts as long as its ledger, and changes with what that learns. */
typedef struct {
    char *id;          /* <key>-<stamp> */
    const char *stamp; /* The end of its id. */
    char key[IMG_KEY_LENGTH + 1];
    char *tag;          /* build-<id> */
    const char *digest; /* NULL until its tag has been asked for. */
    gboolean held;
    gboolean is_orphan;                 /* It is held only because its parent's build is. */
    ImgList *passed, *failed, *checked; /* The hashes in its marks. */

    /* What no tag says: see img_ledger_annotate(). */
    ImgFooting footing;
    char *repeats; /* What it has of a build that was rolled back, in words; or NULL. */
} ImgBuild;

typedef struct {
    char *tag, *stamp;
    char key[IMG_KEY_LENGTH + 1];
    char *checks; /* NULL if a rollback wrote it. */
} ImgPromo;

typedef struct {
    GPtrArray *builds; /* Of ImgBuild, newest first. */
    GPtrArray *promos; /* Of ImgPromo, newest first. */
    GPtrArray *wants;  /* Of ImgPromo, for the want- tags, newest first. */
    ImgList *tags;     /* All that are there, as far as is known. */
    guint changes;     /* Grows whenever the builds, promos, wants or tags may have changed. */

    /* Private. */
    ImgList *listed;                 /* The last list of tags. */
    ImgMap *asked;                   /* Each tag that was learnt -> its digest, or "". */
    ImgMap *all_builds, *all_promos; /* All that there have ever been, by id. */
} ImgLedger;

ImgLedger *img_ledger_new(void);
ImgLedger *img_ledger_copy(const ImgLedger *ledger);
void img_ledger_free(ImgLedger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgLedger, img_ledger_free)

/* Takes in a new list: those of @tags that start with @prefix. */
void img_ledger_read(ImgLedger *ledger, const ImgList *tags, const char *prefix);

/* Takes in that @tag points at @digest; with NULL, that it is not there. */
void img_ledger_learn(ImgLedger *ledger, const char *tag, const char *digest);

/* Borrowed: the build @id, for the caller to set its footing or what it repeats; NULL if there is
 * none. */
ImgBuild *img_ledger_annotate(ImgLedger *ledger, const char *id);

gboolean img_ledger_has_tag(const ImgLedger *ledger, const char *tag);

/* What @tag has been learnt to point at. */
const char *img_ledger_digest(const ImgLedger *ledger, const char *tag);

const ImgBuild *img_ledger_build(const ImgLedger *ledger, const char *id);
const ImgBuild *img_ledger_build_at(const ImgLedger *ledger, const char *digest);

/* The build that `latest` is known to point at. */
const ImgBuild *img_ledger_latest(const ImgLedger *ledger);

const ImgBuild *img_ledger_newest(const ImgLedger *ledger, const char *key);

/* The newest build of @key that is neither held nor failed under the hash @checks. */
const ImgBuild *img_ledger_usable(const ImgLedger *ledger, const char *key, const char *checks);

/* The newest usable build of @key that has passed under the hash @checks. */
const ImgBuild *img_ledger_passed(const ImgLedger *ledger, const char *key, const char *checks);

/* The newest promo of @key; with NULL, of any. */
const ImgPromo *img_ledger_last_promo(const ImgLedger *ledger, const char *key);

/* The newest promo, or the newest want if that is of a later run. */
const ImgPromo *img_ledger_last_word(const ImgLedger *ledger);

/* The last stamp of any build, promo or want. */
const char *img_ledger_newest_stamp(const ImgLedger *ledger);
