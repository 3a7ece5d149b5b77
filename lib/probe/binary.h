/* probe/binary.h: an ELF file as the dynamic loader sees it: through its program headers, so that
 * a missing or false section table changes nothing. Any bytes are safe to read. */
#pragma once

#include "probe/paths.h"

#include <elf.h>

typedef enum {
    IMG_BINARY_SOUND,
    IMG_BINARY_FOREIGN, /* For another kind of machine, so it is data here. */
    IMG_BINARY_NOT_ELF,
    IMG_BINARY_UNREADABLE,
    IMG_BINARY_CUT_SHORT,
} ImgBinaryState;

typedef struct {
    const guint8 *bytes;
    gsize size;
} ImgSpan;

typedef struct {
    const char *name;
    const char *version, *library; /* The version that it asks for, and whose that is; or NULL. */
} ImgSymbol;

#define IMG_FATBIN_MAGIC 0xBA55ED50

typedef struct ImgBinaryTables ImgBinaryTables;

typedef struct {
    const char *path;
    ImgBinaryState state;
    const char *soname, *rpath, *runpath, *interpreter; /* Each may be NULL. */
    GPtrArray *needed;                                  /* Of names. */
    GArray *versions_needed;                            /* Of ImgSymbol, with no name. */
    ImgSpan fatbin; /* Its section .nv_fatbin; or all of a file that is not ELF, but such code. */
    ImgSpan constants; /* Its section .rodata. */
    ImgBinaryTables *tables;
} ImgBinary;

/* Always returns one. @machine is the image's EM_ number. */
ImgBinary *img_binary_open(const char *path, int machine);
void img_binary_free(ImgBinary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgBinary, img_binary_free)

/* The symbols that its relocations need from elsewhere, without the weak ones. Of ImgSymbol; the
 * caller owns the array. */
GArray *img_binary_undefined(const ImgBinary *binary);

/* Whether the loader would bind @symbol to a definition in it. */
gboolean img_binary_defines(const ImgBinary *binary, const ImgSymbol *symbol);

/* Whether it meets a need for @version. One without any versions meets all. */
gboolean img_binary_has_version(const ImgBinary *binary, const char *version);

/* Whether its constants hold @text, as they do the name of a library that it may open. */
gboolean img_binary_names(const ImgBinary *binary, const char *text);

/* The major version of the CUDA whose libraries it links; 0 if they do not tell. */
guint img_binary_linked_cuda(const ImgBinary *binary);

/* The names of libraries among its constants, such as libcublas.so.12. */
GPtrArray *img_binary_named_libraries(const ImgBinary *binary);

/* Copies @size bytes at @offset, or returns FALSE if they are not all in @span. */
gboolean img_span_read(ImgSpan span, guint64 offset, void *into, gsize size);

/* The string at @offset; NULL if it does not end within @span. */
const char *img_span_string(ImgSpan span, guint64 offset);
