#include "evidence/key.h"

#include "core/text.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#define HOW_TO_MAKE "openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256"

enum { SIGNATURE_LIMIT = 80, GROUP_NAME_LIMIT = 64 };

struct ImgKey {
    EVP_PKEY *pair;
    char *hint;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

/* Without the spaces that a paste into YAML or a CI's form leaves on each line. */
static char *clean_pem(GBytes *pem)
{
    g_autofree char *text = img_text_clean(g_bytes_get_data(pem, NULL), g_bytes_get_size(pem));
    g_autoptr(ImgList) written = img_list_split(text, "\n"), lines = img_list_new();
    img_foreach (char *, line, written)
        img_list_add(lines, img_text_or(g_strstrip(line), NULL));
    return img_list_to_lines(lines);
}

static char *make_hint(const EVP_PKEY *pair)
{
    unsigned char *encoded = NULL, digest[EVP_MAX_MD_SIZE];
    unsigned int length = 0;
    int size = i2d_PUBKEY(pair, &encoded);
    EVP_Digest(encoded, MAX(size, 0), digest, &length, EVP_sha256(), NULL);
    OPENSSL_free(encoded);
    return g_base64_encode(digest, length);
}

static ImgKey *key_new(EVP_PKEY *pair, GError **error)
{
    char group[GROUP_NAME_LIMIT] = "";
    if (EVP_PKEY_is_a(pair, "EC"))
        EVP_PKEY_get_group_name(pair, group, sizeof group, NULL);
    if (!img_text_is(group, SN_X9_62_prime256v1))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "its key is %s, not ECDSA P-256; this makes one: " HOW_TO_MAKE,
                             img_text_or(group, EVP_PKEY_get0_type_name(pair)));
    ImgKey *key = g_new(ImgKey, 1);
    EVP_PKEY_up_ref(pair);
    *key = (ImgKey){pair, make_hint(pair)};
    return key;
}

/* The empty password keeps OpenSSL from asking for one at the terminal. */
static EVP_PKEY *read_pem(const char *text,
                          EVP_PKEY *(*read)(BIO *, EVP_PKEY **, pem_password_cb *, void *))
{
    g_autoptr(BIO) source = BIO_new_mem_buf(text, -1);
    EVP_PKEY *pair = read(source, NULL, NULL, "");
    ERR_clear_error();
    return pair;
}

static const char *explain_private(const char *text)
{
    if (strstr(text, "SIGSTORE PRIVATE KEY") || strstr(text, "COSIGN PRIVATE KEY"))
        return "it is in cosign's own encrypted form, which OpenSSL cannot open";
    if (strstr(text, "ENCRYPTED"))
        return "it has a password, which 'openssl pkey -in OLD -out NEW' takes off";
    if (strstr(text, "PUBLIC KEY"))
        return "it is a public key, and signing takes the private one";
    return "it holds no private key in PEM";
}

ImgKey *img_key_read_private(GBytes *pem, GError **error)
{
    g_autofree char *text = clean_pem(pem);
    g_autoptr(EVP_PKEY) pair = read_pem(text, PEM_read_bio_PrivateKey);
    if (!pair)
        return img_fail_null(error, IMG_ERROR_INVALID, "%s; this makes a key: " HOW_TO_MAKE,
                             explain_private(text));
    return key_new(pair, error);
}

ImgKey *img_key_read_public(GBytes *pem, GError **error)
{
    g_autofree char *text = clean_pem(pem);
    g_autoptr(EVP_PKEY) pair = read_pem(text, PEM_read_bio_PUBKEY);
    if (!pair)
        pair = read_pem(text, PEM_read_bio_PrivateKey);
    if (!pair)
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "it holds no public key in PEM; 'openssl pkey -pubout' makes that of "
                             "the signing key");
    return key_new(pair, error);
}

void img_key_free(ImgKey *key)
{
    if (!key)
        return;
    EVP_PKEY_free(key->pair);
    g_free(key->hint);
    g_free(key);
}

const char *img_key_hint(const ImgKey *key)
{
    return key->hint;
}

char *img_key_sign(const ImgKey *key, GBytes *message, GError **error)
{
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    unsigned char signature[SIGNATURE_LIMIT];
    size_t size = sizeof signature;
    if (EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key->pair) != 1 ||
        EVP_DigestSign(context, signature, &size, g_bytes_get_data(message, NULL),
                       g_bytes_get_size(message)) != 1)
        return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "OpenSSL cannot sign: %s",
                             img_text_or(ERR_reason_error_string(ERR_get_error()), "no reason"));
    return g_base64_encode(signature, size);
}

gboolean img_key_verify(const ImgKey *key, GBytes *message, const char *signature)
{
    gsize size = 0;
    g_autofree guchar *decoded = g_base64_decode(signature, &size);
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    gboolean is_right = EVP_DigestVerifyInit(context, NULL, EVP_sha256(), NULL, key->pair) == 1 &&
                        EVP_DigestVerify(context, decoded, size, g_bytes_get_data(message, NULL),
                                         g_bytes_get_size(message)) == 1;
    ERR_clear_error();
    return is_right;
}

/* What the signature covers. */
static GBytes *frame(const char *type, const char *payload, gsize size)
{
    GString *framed = g_string_new(NULL);
    g_string_printf(framed, "DSSEv1 %zu %s %zu ", strlen(type), type, size);
    g_string_append_len(framed, payload, (gssize)size);
    return g_string_free_to_bytes(framed);
}

json_t *img_envelope_seal(const ImgKey *key, const char *type, const json_t *document,
                          GError **error)
{
    g_autofree char *payload = img_json_dump(document);
    g_autoptr(GBytes) framed = frame(type, payload, strlen(payload));
    g_autofree char *signature = img_key_sign(key, framed, error);
    if (!signature)
        return NULL;
    g_autofree char *encoded = g_base64_encode((const guchar *)payload, strlen(payload));
    return json_pack("{ss ss s[{ss}]}", "payload", encoded, "payloadType", type, "signatures",
                     "sig", signature);
}

json_t *img_envelope_open(const ImgKey *key, const char *type, const json_t *envelope)
{
    const char *encoded = img_json_text(envelope, "payload");
    if (!encoded || !img_json_is(envelope, "payloadType", type))
        return NULL;
    gsize size = 0;
    g_autofree char *payload = (char *)g_base64_decode(encoded, &size);
    g_autoptr(GBytes) framed = frame(type, payload, size);
    img_json_each (json_object_get(envelope, "signatures"), each) {
        if (img_key_verify(key, framed, img_text_or(img_json_text(each, "sig"), "")))
            return json_loadb(payload, size, 0, NULL);
    }
    return NULL;
}
