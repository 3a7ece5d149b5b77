#include "evidence/testimony.h"

#include "core/text.h"
#include "evidence/notes.h"

#define NAME "testimony"
#define NOTE_HASH "imgctl.checks"
#define TYPE_TESTIMONY "application/vnd.imgctl.testimony.v1+json"

json_t *img_testimony_write(const char *digest, const char *hash, json_t *verdict,
                            json_t *inventory)
{
    return json_pack("{ss ss so so*}", "digest", digest, "hash", hash, "verdict", verdict,
                     "inventory", inventory);
}

ImgAttachment *img_testimony_pack(const json_t *testimony, const ImgKey *key, GError **error)
{
    g_autoptr(json_t) envelope =
        key ? img_envelope_seal(key, TYPE_TESTIMONY, testimony, error) : NULL;
    if (key && !envelope)
        return NULL;
    ImgMap *notes = img_notes_new(NAME, key);
    img_map_set(notes, NOTE_HASH, img_json_text(testimony, "hash"));
    img_notes_add_gpus(notes, json_object_get(testimony, "verdict"));
    return img_attachment_new(key ? IMG_TYPE_ENVELOPE : TYPE_TESTIMONY,
                              img_json_bytes(key ? envelope : testimony), notes);
}

static gboolean is_one(const ImgDescriptor *referrer, const char *hash, gboolean is_signed)
{
    const ImgMap *notes = referrer->annotations;
    return img_text_is(img_map_get(notes, IMG_NOTE_KIND), NAME) &&
           img_text_is(img_map_get(notes, NOTE_HASH), hash) &&
           (img_map_get(notes, IMG_NOTE_SIGNER) != NULL) == is_signed;
}

gboolean img_testimony_is_listed(const GPtrArray *listed, const char *hash, gboolean is_signed)
{
    img_foreach (const ImgDescriptor *, referrer, listed) {
        if (is_one(referrer, hash, is_signed))
            return TRUE;
    }
    return FALSE;
}

gboolean img_testimony_read(const ImgSubject *subject, const GPtrArray *listed, const char *hash,
                            const ImgKey *key, json_t **testimony, GError **error)
{
    img_foreach (const ImgDescriptor *, referrer, listed) {
        if (!is_one(referrer, hash, key != NULL))
            continue;
        g_autoptr(json_t) stored = NULL;
        if (!img_notes_fetch(subject, referrer, key ? IMG_TYPE_ENVELOPE : TYPE_TESTIMONY, &stored,
                             error))
            return FALSE;
        g_autoptr(json_t) document =
            key ? img_envelope_open(key, TYPE_TESTIMONY, stored) : json_incref(stored);
        if (img_json_is(document, "digest", subject->digest) &&
            img_json_is(document, "hash", hash) &&
            json_is_object(json_object_get(document, "verdict"))) {
            *testimony = g_steal_pointer(&document);
            break;
        }
    }
    return TRUE;
}
