/* config/component.h: images/components/<name>/component.yaml, with the downloads.tsv beside it.
 * Members are named as the keys are, and are NULL if they are not written. */
#pragma once

#include "files/fileset.h"

#define IMG_COMPONENTS_FOLDER "images/components/"

/* The components that carry out an entry's fields. IMG_ENTRY_USER takes the place of `user`. */
#define IMG_ENTRY_APT "entry-apt"
#define IMG_ENTRY_PIP "entry-pip"
#define IMG_ENTRY_USER "entry-user"

typedef enum { IMG_COMPONENT_STEP, IMG_COMPONENT_PART } ImgComponentKind;
typedef enum { IMG_VERSION_NONE, IMG_VERSION_OPTIONAL, IMG_VERSION_REQUIRED } ImgVersionNeed;

typedef struct {
    char *version, *url, *sha256;
    char *cuda, *arch; /* NULL suits any. */
    gboolean is_own;   /* From the workspace's table, whose rows outrank the installed ones. */
} ImgDownload;

typedef struct {
    char *name;
    ImgComponentKind kind;
    gint64 order;
    gboolean late, owned, always, internal, ldconfig, apt_only;
    char *token, *labels_first;
    ImgVersionNeed version;
    char *version_pattern, *default_version;
    ImgList *needs, *uses;
    ImgMap *packages, *packaged, *paths; /* Of ImgList. */
    ImgMap *env, *instead, *fits;
    char *prefix, *wheel;
    gint64 check_timeout;     /* In seconds. */
    GPtrArray *downloads;     /* Of ImgDownload. */
    GError *downloads_fault;  /* It refuses only the images that have this component. */
    gboolean is_own;          /* The workspace has added or changed it. */
    gboolean has_own_script;  /* The workspace has added or changed its install.sh. */
    gboolean calls_installer; /* Its scripts may install packages. */
} ImgComponent;

/* name -> ImgComponent, for each folder among @files. @installed are those that came with imgctl,
 * and @schema is the path of a component's. */
ImgMap *img_components_load(const ImgFileSet *files, const ImgFileSet *installed,
                            const char *schema, GError **error);
