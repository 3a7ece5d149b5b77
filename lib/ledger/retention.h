/* ledger/retention.h: which builds in one repository may go. Pure. */
#pragma once

#include "ledger/ledger.h"

typedef struct {
    gint64 now, min_age; /* In microseconds. */
    gsize keep;
    const ImgList *protect; /* Globs over tags. */
    const ImgMap *in_use;   /* Keys, <key>-<checks hash>, sources and digests -> who uses them. */
} ImgRetention;

/* One name that is published in the repository. */
typedef struct {
    const char *prefix;     /* Before each of its tags. */
    const char *left_alone; /* Why all its builds must stay, or NULL. */
    gboolean is_cache;      /* Its builds are not kept for being the newest. */
} ImgTenant;

/* Every tag of a repository. */
typedef struct {
    ImgMap *digests;  /* tag -> digest, or NULL if it has gone */
    ImgMap *children; /* The digest of an index -> an ImgList of the digests in it. */
    ImgMap *created;  /* The digest of a build whose stamp is in the future -> its label's time. */
} ImgContents;

typedef struct {
    const ImgTenant *tenant;
    char key[IMG_KEY_LENGTH + 1];
    char *tag; /* Its build tag, with the prefix. */
    char *digest;
    ImgList *tags; /* All that would go with it, sorted. */
    char *kept;    /* The reason; NULL if it may be deleted. */
} ImgFate;

/* Of ImgFate: every build of each of @tenants, newest first, but indexes before the rest, since
 * they must be deleted before what they hold. */
GPtrArray *img_ledger_retain(const ImgRetention *policy, const ImgContents *contents,
                             const ImgTenant *tenants, gsize tenant_count);

ImgFate *img_fate_copy(const ImgFate *fate);
void img_fate_free(ImgFate *fate);

/* Its tags for a registry that deletes them one by one. A build must stop looking passed before it
 * stops looking held, and stay a build to the last, so that a gc that is cut short does no harm and
 * can be run again. */
ImgList *img_fate_deletion_order(const ImgFate *fate);
