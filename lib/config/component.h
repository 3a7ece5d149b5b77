/* config/component.h: images/components/<name>/component.yaml, with the downloads.tsv beside it.
 * Members are named as the keys are, and are NULL if they are not written. */
#pragma once

#include "files/fileset.h"

#define IMG_COMPONENTS_FOLDER "images/components/"

typedef enum { IMG_COMPONENT_STEP, IMG_COMPONENT_PART } ImgComponentKind;
typedef enum { IMG_VERSION_NONE, IMG_VERSION_OPTIONAL, IMG_VERSION_REQUIRED } ImgVersionNeed;

typedef struct {
    char *version, *url, *sha256;
    char *cuda, *arch; /* NULL suits any. */
} ImgDownload;

typedef struct {
    char *name;
    ImgComponentKind kind;
    gint64 order;
    gboolean late, owned, always, internal, ldconfig;
    char *token;
    ImgVersionNeed version;
    char *version_pattern, *default_version;
    ImgList *needs, *uses;
    ImgMap *packages, *packaged, *paths; /* Of ImgList. */
    ImgMap *env;
    char *prefix;
    gint64 check_timeout;    /* In seconds. */
    GPtrArray *downloads;    /* Of ImgDownload. */
    GError *downloads_fault; /* It refuses only the images that have this component. */
} ImgComponent;

/* name -> ImgComponent, for each folder among @files. @schema is the path of a component's. The
 * caller owns the map. */
ImgMap *img_components_load(const ImgFileSet *files, const char *schema, GError **error);
