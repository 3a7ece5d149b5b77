/* config/tables.h: the .tsv files under images/, which hold what ages. Members are named as the
 * columns are, which each file explains, and are NULL for an empty cell. */
#pragma once

#include "files/fileset.h"

typedef struct {
    char *codename, *os, *version, *glibc, *gcc;
    char *rpm, *id, *base;
} ImgSystem;

typedef struct {
    char *cuda, *driver, *oldest_driver, *ptx, *glibc, *arch_list;
    char *gcc, *clang, *cudnn, *archs;
    char *gcc_disputed, *clang_disputed, *cudnn_disputed, *archs_disputed;
} ImgCudaRelease;

typedef struct {
    char *piece, *package, *pattern, *needs;
    char *program, *library, *header, *flavours;
} ImgCudaPiece;

typedef struct {
    char *name, *archs;
} ImgGpuFamily;

typedef struct {
    char *cudnn, *oldest_arch, *newest_arch;
} ImgCudnnRelease;

typedef struct {
    char *id, *needs, *after;
    gint64 seconds;
} ImgCheckRow;

typedef struct {
    GPtrArray *systems; /* Of ImgSystem, from os.tsv. */
    GPtrArray *cudas;   /* Of ImgCudaRelease, from cuda.tsv. */
    GPtrArray *pieces;  /* Of ImgCudaPiece, from toolkit.tsv. */
    GPtrArray *gpus;    /* Of ImgGpuFamily, from gpus.tsv. */
    GPtrArray *cudnns;  /* Of ImgCudnnRelease, from checks/cudnn.tsv. */
    GPtrArray *checks;  /* Of ImgCheckRow, from checks/checks.tsv. */
} ImgTables;

ImgTables *img_tables_load(const ImgFileSet *files, GError **error);
void img_tables_free(ImgTables *tables);

/* Borrowed, or NULL: the ImgCudaPiece among @pieces that is called @name. */
const ImgCudaPiece *img_pieces_find(const GPtrArray *pieces, const char *name);
