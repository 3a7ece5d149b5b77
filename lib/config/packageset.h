/* config/packageset.h: the packages that one step of a recipe installs, fixed to files. */
#pragma once

#include "core/error.h"
#include "core/list.h"

typedef struct {
    char *call; /* Which of the step's installations it is in: apt, dnf, conda, pip or file; then
                   apt-2 and so on. */
    char *name, *version;
    char *digest;   /* NULL for what is not one file from a server, such as a git commit. */
    char *file;     /* Its path in whichever repository serves it, so that no mirror is named. */
    char *replaces; /* In an upgrade of the base: the version that the base has. Else NULL. */
} ImgPackagePin;

/* The call that upgrades the base's own packages is named by its installer, and then this. */
#define IMG_CALL_UPGRADE "-upgrade"

/* The calls of an entry's pip step that are not named by their order. */
#define IMG_CALL_PROJECT                                                                           \
    "pip-project"                    /* Wheels that a project file takes from an index, by URL.    \
                                      */
#define IMG_CALL_DIRECT "pip-direct" /* Those that it names by their URL or their path. */
#define IMG_CALL_SOURCE "pip-source" /* What is compiled: see recipe/compile.h. */
#define IMG_CALL_COMPILED "pip-compiled" /* The wheels of those. No lock has it. */

/* Borrowed: "apt", "dnf", "conda", "pip" or "file". */
const char *img_package_pin_kind(const ImgPackagePin *pin);

/* As the lock file has it: "name version digest file", with - for no digest; then what it replaces,
 * if anything. */
char *img_package_pin_format(const ImgPackagePin *pin);

/* Immutable once it is finished; threads may share it. */
typedef struct {
    char *name;    /* What the lock file calls it, if no other set has that name. */
    char *wants;   /* A hash of what was asked for, so that an edited entry is noticed. */
    char *sources; /* Stands for the system and indexes that it was chosen from; may be NULL. */
    char *platform;
    GPtrArray *pins;  /* Of ImgPackagePin, sorted. */
    char *hash;       /* Of its pins. */
    gboolean on_base; /* Its pins suit only the base that they were chosen on. */
} ImgPackageSet;

ImgPackageSet *img_package_set_new(const char *name, const char *platform);

/* @line is as img_package_pin_format() gives it. */
gboolean img_package_set_add(ImgPackageSet *set, const char *call, const char *line,
                             GError **error);

/* Fills in all but @wants and @sources. */
void img_package_set_finish(ImgPackageSet *set);

/* A finished set of copies of @pins, which are of ImgPackagePin. */
ImgPackageSet *img_package_set_of(const char *name, const char *platform, const GPtrArray *pins);

/* A finished set of those pins of @set that are among @chosen, which is of ImgPackagePin. It also
 * has all that source packages are built with. */
ImgPackageSet *img_package_set_choose(const ImgPackageSet *set, const GPtrArray *chosen);

/* The path in the workspace of a pin whose file starts with ./; else NULL. */
char *img_package_pin_path(const ImgPackagePin *pin);

gboolean img_package_set_has_call(const ImgPackageSet *set, const char *call);

/* Whether @pin is of what a source package is built with, and so is not installed. */
gboolean img_package_pin_is_tool(const ImgPackagePin *pin);

/* Whether its file is a wheel. */
gboolean img_package_pin_is_wheel(const ImgPackagePin *pin);

ImgPackageSet *img_package_set_ref(const ImgPackageSet *set);
void img_package_set_unref(ImgPackageSet *set); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgPackageSet, img_package_set_unref)

/* Whether they hold the same pins. Either may be NULL. */
gboolean img_package_sets_equal(const ImgPackageSet *a, const ImgPackageSet *b);

/* Borrowed, or NULL: the pin in @set, which may be NULL, with the call and the name of @like. */
const ImgPackagePin *img_package_set_find(const ImgPackageSet *set, const ImgPackagePin *like);

/* Borrowed, or NULL: what img_package_set_find() does, or else a pin of the system's installer that
 * has that name in another call. A package of the base may be upgraded in any. */
const ImgPackagePin *img_package_set_find_same(const ImgPackageSet *set, const ImgPackagePin *like);

/* Whether @pin is of the call that upgrades the base. */
gboolean img_package_pin_is_upgrade(const ImgPackagePin *pin);

/* Appends @pin as the columns that images/runtime/packages/install.sh reads. */
void img_package_pin_append_columns(const ImgPackagePin *pin, GString *text);
