#include "evidence/envelope.h"

#include "core/text.h"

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
