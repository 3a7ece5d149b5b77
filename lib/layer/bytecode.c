#include "layer/bytecode.h"

#include "core/clock.h"
#include "core/text.h"
#include "layer/marshal.h"

/* The numbers with which their files start. */
enum { PYTHON_3_4 = 3250, PYTHON_3_7 = 3392, PYTHON_2 = 50000 };
enum { BY_HASH = 1 };

char *img_bytecode_source(const char *path)
{
    if (!g_str_has_suffix(path, ".pyc"))
        return NULL;
    if (!strstr(path, "__pycache__/"))
        return g_strndup(path, strlen(path) - 1);
    g_auto(GStrv) parts =
        img_text_capture("(.*)__pycache__/([^/]+)\\.cpython-[0-9]+t?(?:\\.opt-[0-9])?\\.pyc", path);
    return parts ? g_strconcat(parts[0], parts[1], ".py", NULL) : NULL;
}

/* Returns whether the file is up to date. One that names a hash stays as right as it was. */
static gboolean settle_header(guint32 *header, guint version, const ImgNode *source, gint64 mtime)
{
    gboolean has_flags = version >= PYTHON_3_7 && version < PYTHON_2;
    if (has_flags && GUINT32_FROM_LE(header[1]) & BY_HASH)
        return TRUE;
    guint32 *time = header + 1 + has_flags, *size = time + 1;
    if (GUINT32_FROM_LE(*time) != (guint32)(source->mtime / IMG_SECOND_NS))
        return FALSE;
    *time = GUINT32_TO_LE((guint32)(mtime / IMG_SECOND_NS));
    return version > PYTHON_2 || GUINT32_FROM_LE(*size) == (guint32)source->size;
}

GBytes *img_bytecode_settle(GBytes *compiled, const ImgNode *source, gint64 mtime)
{
    gsize size = 0;
    const guint8 *bytes = g_bytes_get_data(compiled, &size);
    guint32 header[4];
    if (size <= sizeof header || memcmp(bytes + 2, "\r\n", 2) != 0)
        return g_bytes_ref(compiled);
    memcpy(header, bytes, sizeof header);
    guint version = bytes[0] | bytes[1] << 8;
    if (version < PYTHON_3_4)
        return g_bytes_ref(compiled);
    if (source && !settle_header(header, version, source, mtime))
        return NULL;

    gsize start = version < PYTHON_3_7 ? 12 : sizeof header;
    GByteArray *out = g_byte_array_append(g_byte_array_sized_new(size), (guint8 *)header, start);
    if (version > PYTHON_2 || !img_marshal_settle(bytes + start, size - start, version, out))
        g_byte_array_append(out, bytes + start, size - start);
    return g_byte_array_free_to_bytes(out);
}
