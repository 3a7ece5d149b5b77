/* config/shape.h: filling a struct from a YAML file's values, by a table of its fields. The schema
 * has checked those values, so nothing here fails. */
#pragma once

#include "config/yaml.h"

typedef enum {
    IMG_FIELD_TEXT,           /* char * */
    IMG_FIELD_FLAG,           /* gboolean */
    IMG_FIELD_SECONDS,        /* gint64, from 90s or 7d */
    IMG_FIELD_NUMBER,         /* gint64, from 12 or 5MB */
    IMG_FIELD_CHOICE,         /* An enum, in the order of @choices */
    IMG_FIELD_LIST,           /* ImgList; a single value is a list of one */
    IMG_FIELD_WHOLE_LIST,     /* ImgList, which a second reading replaces */
    IMG_FIELD_MAP,            /* ImgMap of texts */
    IMG_FIELD_MAP_OF_LISTS,   /* ImgMap of ImgList */
    IMG_FIELD_STRUCT,         /* One of @shape, in place */
    IMG_FIELD_STRUCTS,        /* GPtrArray of @shape */
    IMG_FIELD_MAP_OF_STRUCTS, /* ImgMap of @shape */
    IMG_FIELD_AS_WRITTEN,     /* char *: canonical text, for a hash */
    IMG_FIELD_LINE,           /* gsize: where it stands in the file */
} ImgFieldKind;

typedef struct ImgShape ImgShape;

typedef struct {
    const char *path; /* Keys parted by dots; "" is the mapping itself. */
    gsize offset;
    ImgFieldKind kind;
    const char *otherwise;      /* What a single value is if it is not written. Else it is zeros. */
    const char *const *choices; /* Ends with NULL. */
    const ImgShape *shape;
} ImgField;

struct ImgShape {
    gsize size;
    const ImgField *fields; /* Ends with an empty one. */
};

/* The start of an ImgField: for a member that is named as its key is, and for any other. */
#define IMG_FIELD(type, member, of_kind) IMG_FIELD_AT(#member, type, member, of_kind)
#define IMG_FIELD_AT(keys, type, member, of_kind)                                                  \
    .path = (keys), .offset = offsetof(type, member), .kind = IMG_FIELD_##of_kind

/* Gives the zeroed @target its defaults. */
void img_shape_start(const ImgShape *shape, void *target);

/* Sets what @written holds. Lists and maps are added to, and are NULL until they are first written.
 * @yaml is needed only for lines. */
void img_shape_read(const ImgShape *shape, const ImgYaml *yaml, const json_t *written,
                    void *target);

/* Allocates a struct of @shape, gives it its defaults, and sets what @written holds. */
void *img_shape_new(const ImgShape *shape, const ImgYaml *yaml, const json_t *written);

/* Frees what @target holds. */
void img_shape_clear(const ImgShape *shape, void *target);

/* Makes the *@path that was read, if any, start from @home, which may be NULL. */
void img_shape_anchor(char **path, const char *home);
