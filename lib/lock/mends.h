/* lock/mends.h: the packages of one image that are to move, and how far. A *mend* is all that has
 * to move for one cause: the packages of one source, or one that the user has named. */
#pragma once

#include "advisory/audit.h"
#include "lock/holds.h"
#include "plan/target.h"

/* One of its packages, in one step. */
typedef struct {
    char *step, *name, *from;
    const char *kind;          /* A pin's. */
    const ImgPackage *package; /* As the inventory has it; NULL if no advisory is its cause. */
    gboolean is_tool;          /* As in ImgAim. */
} ImgMember;

typedef struct {
    char *name, *version;
    GPtrArray *members;  /* Of ImgMember. With none, the lock has no say in it. */
    ImgList *advisories; /* The titles of those that call for it. */
    /* Versions that each mend one more advisory, the oldest first. The last mends all that can be.
     * With none, any other version will do. */
    ImgList *floors;

    /* Where it is to go, as in ImgAim; NULL while it is to stay. */
    const char *sign;
    char *floor;
    char *obstacle; /* Why it cannot go all the way, or NULL. */
    ImgList *left;  /* The titles of the advisories that the new lock still has. */
} ImgMend;

/* A mend of one package in @step, whose aim has @sign and @floor. That may be NULL. */
ImgMend *img_mend_new_of_pin(const char *step, const ImgPackagePin *pin, const char *from,
                             const char *sign, const char *floor);
void img_mend_free(ImgMend *mend);

/* Borrowed: the version that @member has in @entry. */
const char *img_member_version(const ImgMember *member, const ImgLockEntry *entry);

/* Adds an ImgAim for each of its members to @aims, which frees with g_free(). */
void img_mend_add_aims(const ImgMend *mend, GPtrArray *aims);

/* What mends are held against. It borrows all. */
typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const GPtrArray *packages; /* Of ImgPackage: the image's inventory. Mends borrow from it. */
} ImgAuditor;

/* Adds to @mends an ImgMend for each package of @target that is malicious, or has an advisory that
 * can be mended and is not accepted. Fails if a database is missing. */
gboolean img_mends_add_fixes(const ImgAuditor *auditor, const ImgTarget *target, GPtrArray *mends,
                             GError **error);

/* The titles of the advisories that would call for @mend still, if @entry were the lock. */
ImgList *img_mend_list_left(const ImgAuditor *auditor, const ImgMend *mend,
                            const ImgLockEntry *entry, GError **error);

/* Adds to @mends an ImgMend for each package called @name, that takes it from @earlier to @newest.
 * A deb also goes by the name of its source. Returns whether either has such a package. */
gboolean img_mends_add_named(const ImgLockEntry *earlier, const ImgLockEntry *newest,
                             const char *name, GPtrArray *mends);
