/* config/entry.h: what the catalog says of one image: its `defaults`, and over those the image's
 * own fields. Members are named as the keys are, and are NULL if neither writes them. */
#pragma once

#include "config/secret.h"
#include "core/map.h"

/* A check of the user's own. */
typedef struct {
    char *id, *run, *script, *files;
    gint64 timeout; /* In seconds. */
    gboolean gpu;
    char *as_written; /* Canonical text, for the checks hash. */
} ImgOwnCheck;

/* Its name and uid are set together. */
typedef struct {
    char *name, *uid;
    gboolean asks_for_sudo, refuses_sudo;
} ImgUser;

/* What `requirements` or `environment` names. All but its file may be NULL. */
typedef struct {
    char *file;
    ImgList *extras, *groups;
    char *name; /* Of one of the environments in it. */
} ImgPackageFile;

/* A file or a folder of another image of the catalog. */
typedef struct {
    char *from; /* In lower case. */
    char *path; /* NULL if it is where the copy goes. */
} ImgCopy;

/* Times are in seconds. A number that is not written is 0. */
typedef struct {
    ImgList *run; /* Its words; none turns the base's off. */
    gint64 interval, timeout, start_period, retries;
} ImgHealthcheck;

typedef struct {
    ImgList *own_fields;                     /* The keys that the image's own entry has. */
    ImgMap *default_versions, *own_versions; /* Each of IMG_VERSION_FIELDS -> what is written. */
    char *from;                              /* In lower case. */
    gboolean inherits; /* An image under it, made of components, has the defaults' contents. */
    ImgList *platforms, *toolkit;
    char *python_from;
    char *nvcc_host;
    ImgList *with;
    gboolean upgrade_base;
    char *arch_list;
    ImgList *path;
    ImgMap *env, *args;
    ImgMap *secrets; /* id -> ImgSecret */
    ImgList *apt, *dnf, *conda, *pip, *compile, *conda_channels;
    GPtrArray *requirements; /* Of ImgPackageFile. */
    ImgPackageFile *environment;
    char *pip_index;
    ImgMap *files;
    ImgMap *copy; /* Each path in the image -> ImgCopy */
    ImgList *run, *entrypoint;
    ImgList *cmd, *expose;
    ImgMap *image_labels;
    ImgHealthcheck healthcheck;
    ImgUser user;
    char *workdir;
    char *dockerfile, *context, *target;
    ImgList *fleet;
    gboolean cupti;
    ImgList *allow;
    ImgMap *waive;
    GPtrArray *checks; /* Of ImgOwnCheck. */
} ImgEntry;

/* The places of those `files` that the system's installer must have before it runs. */
#define IMG_FOR_APT "/etc/apt(/.*)?"
#define IMG_FOR_DNF "/etc/(yum\\.repos\\.d|dnf|pki/rpm-gpg)(/.*)?"

enum { IMG_LINEAGE_LIMIT = 16 }; /* How many images `from` may stack under one. */

/* The components whose version has a field of its own. Ends with NULL. */
extern const char *const IMG_VERSION_FIELDS[];

typedef struct ImgCatalog ImgCatalog;

/* A @name that is NULL, or not in the catalog, has the defaults alone. */
ImgEntry *img_entry_new(const ImgCatalog *catalog, const char *name);
void img_entry_free(ImgEntry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgEntry, img_entry_free)

/* Takes out of @entry all but its system and its components. */
void img_entry_keep_system(ImgEntry *entry);

/* The folder that its own Dockerfile is built in, as the catalog would write it. */
char *img_entry_context(const ImgEntry *entry);
