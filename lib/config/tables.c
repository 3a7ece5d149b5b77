#include "config/tables.h"

#include "config/shape.h"
#include "core/table.h"
#include "core/text.h"

static const ImgField SYSTEM_FIELDS[] = {
    {IMG_FIELD(ImgSystem, codename, TEXT)},
    {IMG_FIELD(ImgSystem, os, TEXT)},
    {IMG_FIELD(ImgSystem, version, TEXT)},
    {IMG_FIELD(ImgSystem, glibc, TEXT)},
    {IMG_FIELD(ImgSystem, gcc, TEXT)},
    {IMG_FIELD(ImgSystem, rpm, TEXT)},
    {IMG_FIELD(ImgSystem, id, TEXT)},
    {IMG_FIELD(ImgSystem, base, TEXT)},
    {0},
};
static const ImgShape SYSTEM = {sizeof(ImgSystem), SYSTEM_FIELDS};

static const ImgField CUDA_FIELDS[] = {
    {IMG_FIELD(ImgCudaRelease, cuda, TEXT)},
    {IMG_FIELD(ImgCudaRelease, driver, TEXT)},
    {IMG_FIELD(ImgCudaRelease, oldest_driver, TEXT)},
    {IMG_FIELD(ImgCudaRelease, ptx, TEXT)},
    {IMG_FIELD(ImgCudaRelease, glibc, TEXT)},
    {IMG_FIELD(ImgCudaRelease, arch_list, TEXT)},
    {IMG_FIELD(ImgCudaRelease, gcc, TEXT)},
    {IMG_FIELD(ImgCudaRelease, clang, TEXT)},
    {IMG_FIELD(ImgCudaRelease, cudnn, TEXT)},
    {IMG_FIELD(ImgCudaRelease, archs, TEXT)},
    {IMG_FIELD(ImgCudaRelease, gcc_disputed, TEXT)},
    {IMG_FIELD(ImgCudaRelease, clang_disputed, TEXT)},
    {IMG_FIELD(ImgCudaRelease, cudnn_disputed, TEXT)},
    {IMG_FIELD(ImgCudaRelease, archs_disputed, TEXT)},
    {0},
};
static const ImgShape CUDA = {sizeof(ImgCudaRelease), CUDA_FIELDS};

static const ImgField PIECE_FIELDS[] = {
    {IMG_FIELD(ImgCudaPiece, piece, TEXT)},
    {IMG_FIELD(ImgCudaPiece, package, TEXT)},
    {IMG_FIELD(ImgCudaPiece, pattern, TEXT)},
    {IMG_FIELD(ImgCudaPiece, needs, TEXT)},
    {IMG_FIELD(ImgCudaPiece, program, TEXT)},
    {IMG_FIELD(ImgCudaPiece, library, TEXT)},
    {IMG_FIELD(ImgCudaPiece, header, TEXT)},
    {IMG_FIELD(ImgCudaPiece, flavours, TEXT)},
    {0},
};
static const ImgShape PIECE = {sizeof(ImgCudaPiece), PIECE_FIELDS};

static const ImgField GPU_FIELDS[] = {
    {IMG_FIELD(ImgGpuFamily, name, TEXT)},
    {IMG_FIELD(ImgGpuFamily, archs, TEXT)},
    {0},
};
static const ImgShape GPU = {sizeof(ImgGpuFamily), GPU_FIELDS};

static const ImgField CUDNN_FIELDS[] = {
    {IMG_FIELD(ImgCudnnRelease, cudnn, TEXT)},
    {IMG_FIELD(ImgCudnnRelease, oldest_arch, TEXT)},
    {IMG_FIELD(ImgCudnnRelease, newest_arch, TEXT)},
    {0},
};
static const ImgShape CUDNN = {sizeof(ImgCudnnRelease), CUDNN_FIELDS};

static const ImgField CHECK_FIELDS[] = {
    {IMG_FIELD(ImgCheckRow, id, TEXT)},
    {IMG_FIELD(ImgCheckRow, needs, TEXT)},
    {IMG_FIELD(ImgCheckRow, after, TEXT)},
    {IMG_FIELD(ImgCheckRow, seconds, SECONDS), "5m"},
    {0},
};
static const ImgShape CHECK = {sizeof(ImgCheckRow), CHECK_FIELDS};

static const ImgField TABLES_FIELDS[] = {
    {IMG_FIELD(ImgTables, systems, STRUCTS), .shape = &SYSTEM},
    {IMG_FIELD(ImgTables, cudas, STRUCTS), .shape = &CUDA},
    {IMG_FIELD(ImgTables, pieces, STRUCTS), .shape = &PIECE},
    {IMG_FIELD(ImgTables, gpus, STRUCTS), .shape = &GPU},
    {IMG_FIELD(ImgTables, cudnns, STRUCTS), .shape = &CUDNN},
    {IMG_FIELD(ImgTables, checks, STRUCTS), .shape = &CHECK},
    {0},
};
static const ImgShape TABLES = {sizeof(ImgTables), TABLES_FIELDS};

static const struct {
    const char *member, *path, *required;
} SOURCES[] = {
    {"systems", "images/os.tsv", "codename os version glibc gcc"},
    {"cudas", "images/cuda.tsv", "cuda"},
    {"pieces", "images/toolkit.tsv", "piece package pattern"},
    {"gpus", "images/gpus.tsv", "name archs"},
    {"cudnns", "images/checks/cudnn.tsv", "cudnn oldest_arch"},
    {"checks", "images/checks/checks.tsv", "id needs seconds"},
};

static json_t *load_rows(const ImgFileSet *files, const char *path, const char *required,
                         GError **error)
{
    const char *text = img_fileset_text(files, path, error);
    if (!text)
        return NULL;
    g_autoptr(json_t) rows = img_table_parse(text, path, error);
    g_autoptr(ImgList) columns = img_list_split(required, " ");
    img_json_each (rows, row) {
        img_list_each (columns, column) {
            if (!json_object_get(row, column))
                return img_fail_null(error, IMG_ERROR_INVALID, "%s: the row of '%s' has no '%s'",
                                     path, img_text_or(img_json_text(row, columns->pdata[0]), "-"),
                                     column);
        }
    }
    return g_steal_pointer(&rows);
}

ImgTables *img_tables_load(const ImgFileSet *files, GError **error)
{
    g_autoptr(json_t) all = json_object();
    for (gsize i = 0; i < G_N_ELEMENTS(SOURCES); i++) {
        json_t *rows = load_rows(files, SOURCES[i].path, SOURCES[i].required, error);
        if (!rows)
            return NULL;
        json_object_set_new(all, SOURCES[i].member, rows);
    }
    return img_shape_new(&TABLES, NULL, all);
}

void img_tables_free(ImgTables *tables)
{
    if (!tables)
        return;
    img_shape_clear(&TABLES, tables);
    g_free(tables);
}

const ImgCudaPiece *img_pieces_find(const GPtrArray *pieces, const char *name)
{
    img_foreach (const ImgCudaPiece *, piece, pieces) {
        if (img_text_is(piece->piece, name))
            return piece;
    }
    return NULL;
}
