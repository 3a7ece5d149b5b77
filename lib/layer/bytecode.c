#include "layer/bytecode.h"

#include "core/text.h"
#include "layer/marshal.h"
#include "layer/tarball.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>

/* The numbers with which their files start. */
enum { PYTHON_3_4 = 3250, PYTHON_3_7 = 3392, PYTHON_3_11 = 3495, PYTHON_2 = 50000 };
enum { BY_HASH = 1, CHECKED = 2, HASH_SIZE = 8 };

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

static void hash_source(guint32 magic, guint version, GBytes *text, void *hash)
{
    guint32 key[4] = {magic};
    size_t size = HASH_SIZE;
    unsigned rounds = version >= PYTHON_3_11 ? 1 : 2, last_rounds = rounds + 2;
    OSSL_PARAM parameters[] = {OSSL_PARAM_size_t(OSSL_MAC_PARAM_SIZE, &size),
                               OSSL_PARAM_uint(OSSL_MAC_PARAM_C_ROUNDS, &rounds),
                               OSSL_PARAM_uint(OSSL_MAC_PARAM_D_ROUNDS, &last_rounds),
                               OSSL_PARAM_END};
    EVP_Q_mac(NULL, "SIPHASH", NULL, NULL, parameters, key, sizeof key,
              g_bytes_get_data(text, NULL), g_bytes_get_size(text), hash, HASH_SIZE, NULL);
}

/* @words are a time and, if it @has_size, a size. */
static gboolean names_time_of(const guint32 *words, gboolean has_size, const ImgNode *source)
{
    if (GUINT32_FROM_LE(words[0]) != (guint32)(source->mtime / 1000000000))
        return FALSE;
    return !has_size || GUINT32_FROM_LE(words[1]) == (guint32)source->size;
}

/* Returns whether the file is up to date. */
static gboolean settle_header(guint32 *header, guint version, const ImgNode *source, GBytes *text)
{
    if (version < PYTHON_3_7 || version > PYTHON_2) {
        gboolean is_fresh = names_time_of(header + 1, version < PYTHON_2, source);
        header[1] = GUINT32_TO_LE(IMG_LAYER_TIME);
        return is_fresh;
    }
    guint32 flags = GUINT32_FROM_LE(header[1]), hash[2] = {0};
    if (flags == BY_HASH)
        return TRUE;
    hash_source(header[0], version, text, hash);
    gboolean is_fresh = flags & BY_HASH ? memcmp(header + 2, hash, HASH_SIZE) == 0
                                        : names_time_of(header + 2, TRUE, source);
    header[1] = GUINT32_TO_LE(BY_HASH | CHECKED);
    memcpy(header + 2, hash, HASH_SIZE);
    return is_fresh;
}

GBytes *img_bytecode_settle(GBytes *compiled, const ImgNode *source, GBytes *text)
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
    if (source && !settle_header(header, version, source, text))
        return NULL;

    gsize start = version < PYTHON_3_7 ? 12 : sizeof header;
    GByteArray *out = g_byte_array_append(g_byte_array_sized_new(size), (guint8 *)header, start);
    if (version > PYTHON_2 || !img_marshal_settle(bytes + start, size - start, version, out))
        g_byte_array_append(out, bytes + start, size - start);
    return g_byte_array_free_to_bytes(out);
}
