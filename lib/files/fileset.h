/* files/fileset.h: files by relative path, such as a recipe's sources or a build context.
 * What is added replaces what was at its path. Once filled, a set may be shared between threads. */
#pragma once

#include "core/error.h"
#include "core/map.h"

/* Modes are git's, so that a umask changes nothing. */
enum {
    IMG_MODE_FOLDER = 040755,
    IMG_MODE_FILE = 0100644,
    IMG_MODE_PROGRAM = 0100755,
    IMG_MODE_LINK = 0120777,
    IMG_MODE_SCRATCH = 041777, /* Not git's: a folder in which anyone may write. */
};

typedef struct {
    guint mode;
    char *text;      /* The content, or a link's target; NULL if it stays on disk. */
    char *origin;    /* Where on disk it is, if anywhere. */
    char *blob;      /* Its git blob id. */
    GBytes *program; /* The content, if it is in memory and not text. It then has no blob id. */
    gint64 mtime; /* In nanoseconds; 0 unless it is one of the user's files, or has been dated. */
} ImgFile;

typedef struct ImgFileSet ImgFileSet;

ImgFileSet *img_fileset_new(void);
void img_fileset_free(ImgFileSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgFileSet, img_fileset_free)

void img_fileset_add_text(ImgFileSet *set, const char *path, const char *text);
void img_fileset_add_script(ImgFileSet *set, const char *path, const char *text);
void img_fileset_add(ImgFileSet *set, const char *path, const ImgFile *file);
void img_fileset_add_all(ImgFileSet *set, const ImgFileSet *from);
void img_fileset_add_under(ImgFileSet *set, const char *folder, const ImgFileSet *from);

/* What @set has under @folder, by its paths from there. */
ImgFileSet *img_fileset_inside(const ImgFileSet *set, const char *folder);

/* Adds a copy of @file that has the time @mtime. */
void img_fileset_add_dated(ImgFileSet *set, const char *path, const ImgFile *file, gint64 mtime);

/* Only for a set that files/tar.h packs. */
void img_fileset_add_program(ImgFileSet *set, const char *path, GBytes *program);
void img_fileset_add_scratch(ImgFileSet *set, const char *path);

/* Adds a recipe source: the file at @origin, or all those under it, through links. Text is cleaned
 * of CRLF and byte order marks. Hidden files, editors' backups and Python's bytecode, which pip
 * adds to an installed copy, are left out. */
gboolean img_fileset_add_sources(ImgFileSet *set, const char *path, const char *origin,
                                 GError **error);

/* Whether img_fileset_add_sources() takes a file of this @name. */
gboolean img_fileset_is_source(const char *name);

/* Adds the file, link or folder at @origin, unchanged, and nothing under it. */
gboolean img_fileset_add_path(ImgFileSet *set, const char *path, const char *origin,
                              GError **error);

typedef enum { IMG_FILTER_TAKE, IMG_FILTER_LEAVE, IMG_FILTER_LOOK_INSIDE } ImgFilterChoice;
typedef ImgFilterChoice (*ImgFileFilter)(const char *path, void *data);

/* Adds what @filter takes of all that is under @folder, unchanged, and links as links. */
gboolean img_fileset_add_folder(ImgFileSet *set, const char *folder, ImgFileFilter filter,
                                void *data, GError **error);

void img_fileset_remove(ImgFileSet *set, const char *path);

/* Borrowed; NULL if there is none. */
const ImgFile *img_fileset_get(const ImgFileSet *set, const char *path);

/* The text at @path, borrowed. Fails if there is none. */
const char *img_fileset_text(const ImgFileSet *set, const char *path, GError **error);

/* The paths that start with @prefix, sorted. */
ImgList *img_fileset_paths(const ImgFileSet *set, const char *prefix);

/* path -> "<mode> <blob id>", for hashing. A folder is there only if it is empty. */
ImgMap *img_fileset_ids(const ImgFileSet *set);

/* Writes every file under @folder, with its time. Fails at one that has changed on disk since it
 * was added. */
gboolean img_fileset_write(const ImgFileSet *set, const char *folder, GError **error);
