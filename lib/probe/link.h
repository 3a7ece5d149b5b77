/* probe/link.h: loading a file on paper: finding all that it needs, and binding every symbol. */
#pragma once

#include "probe/loader.h"
#include "probe/roles.h"

typedef enum {
    IMG_TROUBLE_NONE,
    IMG_TROUBLE_MISSING, /* A library is not found. */
    IMG_TROUBLE_DAMAGED, /* One is found, and cannot be read as a library. */
    IMG_TROUBLE_STUB,    /* The toolkit's stub is found in place of the driver. */
    IMG_TROUBLE_VERSION, /* One lacks a version of symbols. */
    IMG_TROUBLE_SYMBOL,
} ImgTrouble;

/* Where a file is loaded. */
typedef struct {
    ImgLoader *loader;
    const ImgRoles *roles;
    const char *program; /* That opens it, or NULL. */
    /* Libraries that code may have loaded beforehand by their paths, as Python's packages do for
     * one another. They supply what the search does not. May be NULL. */
    const GPtrArray *neighbours;
    GHashTable *bound; /* The files whose symbols have all been bound here. May be NULL. */
} ImgScope;

typedef struct {
    ImgTrouble trouble;
    const char *subject;  /* The library, version or symbol in question. */
    const char *found;    /* The trouble, as the rest of a sentence that starts with the file. */
    const char *later;    /* What the loader would say. */
    GPtrArray *missing;   /* The names of all the libraries that are not found. */
    GPtrArray *borrowed;  /* The neighbours that it took. */
    GPtrArray *of_driver; /* The names of the driver's libraries that it needs. */
} ImgLink;

ImgLink *img_link_try(const ImgScope *scope, const char *path);
void img_link_free(ImgLink *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgLink, img_link_free)

/* What is wrong with a file itself, as the rest of a sentence; NULL if nothing. */
const char *img_link_damage(const ImgBinary *binary);
