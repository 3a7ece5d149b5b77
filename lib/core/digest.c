#include "core/digest.h"

#include <openssl/evp.h>
#include <pthread.h>

enum { HEX_LENGTH = 64 };

static const char HEX_DIGITS[] = "0123456789abcdef";

/* With EVP_sha256(), OpenSSL would look it up anew for every hash. */
static EVP_MD *sha256;

static void fetch_sha256(void)
{
    sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
}

ImgHasher *img_hasher_new(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fetch_sha256);
    EVP_MD_CTX *hasher = EVP_MD_CTX_new();
    EVP_DigestInit_ex(hasher, sha256, NULL);
    return hasher;
}

ImgHasher *img_hasher_copy(const ImgHasher *hasher)
{
    ImgHasher *copy = EVP_MD_CTX_new();
    EVP_MD_CTX_copy_ex(copy, hasher);
    return copy;
}

void img_hasher_add(ImgHasher *hasher, const void *data, gsize size)
{
    EVP_DigestUpdate(hasher, data, size);
}

char *img_hasher_finish(ImgHasher *hasher)
{
    unsigned char sum[32];
    EVP_DigestFinal_ex(hasher, sum, NULL);
    GString *digest = g_string_new("sha256:");
    for (gsize i = 0; i < sizeof sum; i++) {
        g_string_append_c(digest, HEX_DIGITS[sum[i] >> 4]);
        g_string_append_c(digest, HEX_DIGITS[sum[i] & 0xf]);
    }
    return g_string_free(digest, FALSE);
}

void img_hasher_free(ImgHasher *hasher)
{
    EVP_MD_CTX_free(hasher);
}

char *img_digest_of(const void *data, gsize size)
{
    g_autoptr(ImgHasher) hasher = img_hasher_new();
    img_hasher_add(hasher, data, size);
    return img_hasher_finish(hasher);
}

char *img_digest_of_bytes(GBytes *bytes)
{
    return img_digest_of(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* Without a regular expression, since a lock may hold tens of thousands. */
gboolean img_digest_is_valid(const char *text)
{
    if (!text || !g_str_has_prefix(text, "sha256:"))
        return FALSE;
    const char *hex = img_digest_hex(text);
    return strspn(hex, HEX_DIGITS) == HEX_LENGTH && !hex[HEX_LENGTH];
}

const char *img_digest_hex(const char *digest)
{
    return digest + strlen("sha256:");
}
