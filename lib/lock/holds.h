/* lock/holds.h: what one step's solver is told of each package that it had before: that it should
 * stay, may move, or is to move to some version. Pure. */
#pragma once

#include "recipe/recipe.h"

#include <limits.h>

/* The signs of an aim, besides ">=" and ">". */
#define IMG_AIM_OTHER "!="    /* Any but its version, which is malicious. */
#define IMG_AIM_LEAST "least" /* The oldest that is >= its version. */
#define IMG_AIM_NEXT "next"   /* The oldest that is > its version. */
#define IMG_AIM_FIRM "firm"   /* It stays, whatever else asks for. */
#define IMG_AIM_FREE "free"   /* It need not stay. */

/* Where a package is to go. It borrows what it points to. */
typedef struct {
    const char *step; /* The id of the step that has it, or that upgrades the base which does. */
    const char *kind, *name, *from;
    const char *sign;
    gboolean is_tool; /* It is one that a source package is built with. */
    char version[NAME_MAX + 1];
} ImgAim;

/* It borrows all that it points to. */
typedef struct {
    ImgPackagePin pin; /* For a package as the base has it, the digest is NULL and the file "-". */
    gboolean is_held;
    const ImgAim *aim; /* NULL unless it has one. */
} ImgHold;

/* Of ImgHold: one for each pin of @earlier, and for each package of the base that @newest upgrades
 * or one of @aims names. @released has the ids, as in resolve/changes.h, of those that need not
 * stay. All but @step may be NULL. */
GPtrArray *img_holds_list(const ImgPackageStep *step, const ImgPackageSet *earlier,
                          const ImgPackageSet *newest, const ImgMap *released,
                          const GPtrArray *aims);

/* Whether each of @holds is held. */
gboolean img_holds_keep_all(const GPtrArray *holds);

/* Whether @set has moved none of @holds that is held. */
gboolean img_holds_allow(const GPtrArray *holds, const ImgPackageSet *set);

/* The text of earlier.tsv: see images/runtime/packages/install.sh. */
char *img_holds_write(const GPtrArray *holds);
