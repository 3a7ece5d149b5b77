#include "evidence/attestations.h"

#include "core/canonical.h"
#include "core/clock.h"
#include "core/digest.h"
#include "core/text.h"
#include "evidence/cyclonedx.h"
#include "evidence/notes.h"
#include "evidence/packagelist.h"
#include "evidence/verdict.h"

#define TYPE_STATEMENT "application/vnd.in-toto+json"
#define TYPE_BUNDLE "application/vnd.dev.sigstore.bundle.v0.3+json"

#define NOTE_VERDICT "imgctl.verdict"
#define NOTE_WITHOUT "imgctl.without"
#define NOTE_INVENTORY "imgctl.inventory" /* Its format, from 2 on. */

enum { BUILD_HASH_LENGTH = 12, NEEDS_NOTE_LIMIT = 4096 };

static const struct {
    const char *name, *predicate_type;
    const char *plain_type; /* NULL if it has no plain form. */
} KINDS[IMG_EVIDENCE_KINDS] = {
    [IMG_EVIDENCE_INVENTORY] = {"inventory", "https://cyclonedx.org/bom",
                                "application/vnd.cyclonedx+json"},
    [IMG_EVIDENCE_VERDICT] = {"verdict", "urn:imgctl:verdict:v1", TYPE_STATEMENT},
    [IMG_EVIDENCE_PROVENANCE] = {"provenance", "https://slsa.dev/provenance/v1", TYPE_STATEMENT},
    [IMG_EVIDENCE_SIGNATURE] = {"signature", "https://sigstore.dev/cosign/sign/v1", NULL},
};

const char *img_evidence_name(ImgEvidenceKind kind)
{
    return KINDS[kind].name;
}

void img_attestations_clear(ImgAttestations *attestations)
{
    for (ImgEvidenceKind kind = 0; kind < IMG_EVIDENCE_KINDS; kind++)
        json_decref(attestations->documents[kind]);
    *attestations = (ImgAttestations){0};
}

static const char *note_of(const ImgDescriptor *referrer, const char *name)
{
    return img_map_get(referrer->annotations, name);
}

gboolean img_attestations_owns(const ImgDescriptor *referrer)
{
    return note_of(referrer, IMG_NOTE_KIND) != NULL;
}

static gboolean is_signed_one(const ImgDescriptor *referrer, const char *name, const ImgKey *key)
{
    const char *signer = note_of(referrer, IMG_NOTE_SIGNER);
    return img_text_is(note_of(referrer, IMG_NOTE_KIND), name) && signer &&
           (!key || img_text_is(signer, img_key_hint(key)));
}

static gboolean is_newer(const ImgDescriptor *one, const ImgDescriptor *other)
{
    int order = g_strcmp0(note_of(one, NOTE_INVENTORY), note_of(other, NOTE_INVENTORY));
    if (order == 0)
        order = g_strcmp0(note_of(one, IMG_NOTE_CREATED), note_of(other, IMG_NOTE_CREATED));
    return order > 0;
}

static const ImgDescriptor *find_newest(const GPtrArray *listed, ImgEvidenceKind kind,
                                        gboolean is_signed, const ImgKey *key)
{
    const ImgDescriptor *newest = NULL;
    img_foreach (const ImgDescriptor *, referrer, listed) {
        gboolean is_plain = img_text_is(note_of(referrer, IMG_NOTE_KIND), KINDS[kind].name) &&
                            !note_of(referrer, IMG_NOTE_SIGNER);
        if (is_signed ? !is_signed_one(referrer, KINDS[kind].name, key) : !is_plain)
            continue;
        if (!newest || is_newer(referrer, newest))
            newest = referrer;
    }
    return newest;
}

gboolean img_attestations_is_signed(const GPtrArray *listed, const ImgKey *key)
{
    return find_newest(listed, IMG_EVIDENCE_SIGNATURE, TRUE, key) != NULL;
}

gboolean img_attestations_is_endorsed(const GPtrArray *listed, const ImgKey *key)
{
    const ImgDescriptor *verdict = find_newest(listed, IMG_EVIDENCE_VERDICT, TRUE, key);
    return verdict && img_attestations_is_signed(listed, key) &&
           img_verdict_is_pass(note_of(verdict, NOTE_VERDICT));
}

gboolean img_attestations_is_whole(const GPtrArray *listed, gboolean is_signed, const ImgKey *key)
{
    const ImgDescriptor *verdict = find_newest(listed, IMG_EVIDENCE_VERDICT, is_signed, key);
    if (!verdict || !find_newest(listed, IMG_EVIDENCE_PROVENANCE, is_signed, key))
        return FALSE;
    return note_of(verdict, NOTE_WITHOUT) ||
           find_newest(listed, IMG_EVIDENCE_INVENTORY, is_signed, key);
}

gint64 img_attestations_date_verdict(const GPtrArray *listed, const ImgKey *key, gint64 now)
{
    const ImgDescriptor *newest = find_newest(listed, IMG_EVIDENCE_VERDICT, key != NULL, key);
    g_autofree char *text = img_clock_iso_exact(now);
    const char *theirs = newest ? note_of(newest, IMG_NOTE_CREATED) : NULL;
    return g_strcmp0(theirs, text) < 0 ? now : MAX(now, img_clock_parse(theirs) + G_USEC_PER_SEC);
}

static json_t *make_statement(const ImgSubject *subject, ImgEvidenceKind kind, json_t *document)
{
    return json_pack("{ss s[{ss s{ss}}] ss sO}", "_type", "https://in-toto.io/Statement/v1",
                     "subject", "name", subject->repository, "digest", "sha256",
                     img_digest_hex(subject->digest), "predicateType", KINDS[kind].predicate_type,
                     "predicate", document);
}

static gboolean is_whole_inventory(const json_t *document)
{
    g_autoptr(GPtrArray) packages = img_cyclonedx_read(document);
    return !img_packages_lack_sources(packages);
}

static ImgAttachment *pack_inventory(const json_t *document)
{
    ImgMap *notes = img_notes_new(KINDS[IMG_EVIDENCE_INVENTORY].name, NULL);
    g_autoptr(GPtrArray) packages = img_cyclonedx_read(document);
    img_package_list_write(packages, notes);
    return img_attachment_new(KINDS[IMG_EVIDENCE_INVENTORY].plain_type, img_json_bytes(document),
                              notes);
}

static void note_needs(ImgMap *notes, const json_t *verdict)
{
    const json_t *needs = json_object_get(verdict, "needs");
    g_autofree char *text = needs ? img_json_dump(needs) : NULL;
    if (text && strlen(text) <= NEEDS_NOTE_LIMIT)
        img_map_set(notes, IMG_NOTE_NEEDS, text);
    img_notes_add_gpus(notes, verdict);
}

static ImgAttachment *pack_one(const ImgSubject *subject, ImgEvidenceKind kind, json_t *document,
                               const ImgKey *key, GError **error)
{
    if (!key && kind == IMG_EVIDENCE_INVENTORY)
        return pack_inventory(document);
    g_autoptr(json_t) statement = make_statement(subject, kind, document);
    g_autoptr(ImgMap) notes = img_notes_new(KINDS[kind].name, key);
    if (kind == IMG_EVIDENCE_VERDICT) {
        img_map_set(notes, NOTE_VERDICT, img_json_text(document, "verdict"));
        img_map_set(notes, IMG_NOTE_CREATED, img_json_text(document, "time"));
    }
    if (!key && kind == IMG_EVIDENCE_VERDICT)
        note_needs(notes, document);
    if (!key) {
        img_map_set(notes, "in-toto.io/predicate-type", KINDS[kind].predicate_type);
        return img_attachment_new(TYPE_STATEMENT, img_json_bytes(statement),
                                  g_steal_pointer(&notes));
    }

    json_t *envelope = img_envelope_seal(key, TYPE_STATEMENT, statement, error);
    if (!envelope)
        return NULL;
    g_autoptr(json_t) bundle =
        json_pack("{ss s{s{ss}} so}", "mediaType", TYPE_BUNDLE, "verificationMaterial", "publicKey",
                  "hint", img_key_hint(key), "dsseEnvelope", envelope);
    img_map_set(notes, "dev.sigstore.bundle.content", "dsse-envelope");
    img_map_set(notes, "dev.sigstore.bundle.predicateType", KINDS[kind].predicate_type);
    return img_attachment_new(TYPE_BUNDLE, img_json_bytes(bundle), g_steal_pointer(&notes));
}

gboolean img_attestations_pack(const ImgAttestations *attestations, const ImgSubject *subject,
                               const ImgKey *key, const GPtrArray *listed, GPtrArray *attachments,
                               GError **error)
{
    for (ImgEvidenceKind kind = 0; kind < IMG_EVIDENCE_KINDS; kind++) {
        if (!attestations->documents[kind] || (!key && !KINDS[kind].plain_type))
            continue;
        const ImgDescriptor *present = find_newest(listed, kind, key != NULL, key);
        gboolean is_whole =
            kind == IMG_EVIDENCE_INVENTORY && is_whole_inventory(attestations->documents[kind]);
        if (kind != IMG_EVIDENCE_VERDICT && present &&
            (!is_whole || note_of(present, NOTE_INVENTORY)))
            continue;
        ImgAttachment *attachment =
            pack_one(subject, kind, attestations->documents[kind], key, error);
        if (!attachment)
            return FALSE;
        img_map_set(attachment->annotations, NOTE_INVENTORY, is_whole ? "2" : NULL);
        if (kind == IMG_EVIDENCE_VERDICT && !attestations->documents[IMG_EVIDENCE_INVENTORY])
            img_map_set(attachment->annotations, NOTE_WITHOUT, KINDS[IMG_EVIDENCE_INVENTORY].name);
        g_ptr_array_add(attachments, attachment);
    }
    return TRUE;
}

/* With the build in it, a list of tags is enough to tell which builds have their evidence. */
static char *make_label(const char *word, const char *build)
{
    g_autofree char *hash = img_canonical_hash(BUILD_HASH_LENGTH, "%s", build);
    return g_strconcat(word, "_", hash, NULL);
}

char *img_attestations_label_of(ImgEvidenceKind kind, const char *build)
{
    return make_label(KINDS[kind].name, build);
}

void img_attestations_label(const GPtrArray *attachments, const char *build)
{
    img_foreach (ImgAttachment *, attachment, attachments) {
        const ImgMap *notes = attachment->annotations;
        const char *word =
            img_map_get(notes, IMG_NOTE_SIGNER) ? "signed" : img_map_get(notes, IMG_NOTE_KIND);
        attachment->label = make_label(word, build);
    }
}

static gboolean is_about(const json_t *statement, const char *digest)
{
    img_json_each (json_object_get(statement, "subject"), each) {
        if (img_text_is(img_json_text(each, "digest", "sha256"), img_digest_hex(digest)))
            return TRUE;
    }
    return FALSE;
}

static gboolean supersedes(ImgEvidenceKind kind, const json_t *document, const json_t *known)
{
    if (kind == IMG_EVIDENCE_INVENTORY)
        return !is_whole_inventory(known);
    return g_strcmp0(img_json_text(document, "time"), img_json_text(known, "time")) > 0;
}

static void take_statement(ImgAttestations *attestations, const ImgSubject *subject,
                           const json_t *statement)
{
    if (!is_about(statement, subject->digest)) {
        attestations->of_other_images++;
        return;
    }
    json_t *document = json_object_get(statement, "predicate");
    for (ImgEvidenceKind kind = 0; kind < IMG_EVIDENCE_KINDS; kind++) {
        json_t *known = attestations->documents[kind];
        if (!img_json_is(statement, "predicateType", KINDS[kind].predicate_type))
            continue;
        if (known && !supersedes(kind, document, known))
            continue;
        json_decref(known);
        attestations->documents[kind] = document ? json_incref(document) : json_object();
    }
}

static gboolean read_signed(const ImgSubject *subject, const GPtrArray *listed, const ImgKey *key,
                            ImgAttestations *attestations, GError **error)
{
    img_foreach (const ImgDescriptor *, referrer, listed) {
        g_autoptr(json_t) bundle = NULL;
        if (!img_notes_fetch(subject, referrer, TYPE_BUNDLE, &bundle, error))
            return FALSE;
        g_autoptr(json_t) statement =
            img_envelope_open(key, TYPE_STATEMENT, json_object_get(bundle, "dsseEnvelope"));
        if (statement)
            take_statement(attestations, subject, statement);
        else if (bundle)
            attestations->of_other_keys++;
    }
    return TRUE;
}

static gboolean read_plain(const ImgSubject *subject, const GPtrArray *listed,
                           ImgAttestations *attestations, GError **error)
{
    for (ImgEvidenceKind kind = 0; kind < IMG_EVIDENCE_KINDS; kind++) {
        const ImgDescriptor *referrer = find_newest(listed, kind, FALSE, NULL);
        g_autoptr(json_t) document = NULL;
        if (referrer &&
            !img_notes_fetch(subject, referrer, KINDS[kind].plain_type, &document, error))
            return FALSE;
        if (kind == IMG_EVIDENCE_INVENTORY)
            attestations->documents[kind] = g_steal_pointer(&document);
        else if (document)
            take_statement(attestations, subject, document);
    }
    return TRUE;
}

gboolean img_attestations_read(const ImgSubject *subject, const ImgKey *key,
                               ImgAttestations *attestations, GError **error)
{
    g_autoptr(GPtrArray) listed = img_attached_list(subject, error);
    if (!listed)
        return FALSE;
    if (key)
        return read_signed(subject, listed, key, attestations, error);
    return read_plain(subject, listed, attestations, error);
}

gboolean img_attestations_read_packages(const ImgSubject *subject, GPtrArray **packages,
                                        GError **error)
{
    g_autoptr(GPtrArray) listed = img_attached_list(subject, error);
    const ImgDescriptor *referrer = find_newest(listed, IMG_EVIDENCE_INVENTORY, FALSE, NULL);
    if (!referrer)
        return listed != NULL;
    *packages = img_package_list_read(referrer->annotations);
    if (*packages)
        return TRUE;
    g_autoptr(json_t) document = NULL;
    if (!img_notes_fetch(subject, referrer, KINDS[IMG_EVIDENCE_INVENTORY].plain_type, &document,
                         error))
        return FALSE;
    *packages = document ? img_cyclonedx_read(document) : NULL;
    return TRUE;
}

gboolean img_attestations_read_needs(const ImgSubject *subject, const GPtrArray *listed,
                                     json_t **needs, GError **error)
{
    const ImgDescriptor *referrer = find_newest(listed, IMG_EVIDENCE_VERDICT, FALSE, NULL);
    if (referrer && note_of(referrer, IMG_NOTE_NEEDS)) {
        *needs = json_loads(note_of(referrer, IMG_NOTE_NEEDS), JSON_DECODE_ANY, NULL);
        return TRUE;
    }
    g_autoptr(json_t) statement = NULL;
    if (referrer && !img_notes_fetch(subject, referrer, TYPE_STATEMENT, &statement, error))
        return FALSE;
    *needs = json_incref(img_json_get(statement, "predicate", "needs"));
    return TRUE;
}

#define NAME "origin"
#define TYPE_ORIGIN "application/vnd.imgctl.origin.v1+json"

static json_t *describe(const ImgSubject *subject, const ImgOrigin *origin)
{
    return json_pack("{ss ss ss}", "name", origin->name, "build", origin->build, "digest",
                     subject->digest);
}

ImgAttachment *img_origin_pack(const ImgSubject *subject, const ImgOrigin *origin,
                               const ImgKey *key, GError **error)
{
    g_autoptr(json_t) document = describe(subject, origin);
    g_autoptr(json_t) envelope = img_envelope_seal(key, TYPE_ORIGIN, document, error);
    if (!envelope)
        return NULL;
    return img_attachment_new(IMG_TYPE_ENVELOPE, img_json_bytes(envelope),
                              img_notes_new(NAME, key));
}

gboolean img_origin_is_listed(const GPtrArray *listed, const ImgKey *key)
{
    img_foreach (const ImgDescriptor *, referrer, listed) {
        if (is_signed_one(referrer, NAME, key))
            return TRUE;
    }
    return FALSE;
}

gboolean img_origin_check(const ImgSubject *subject, const GPtrArray *listed,
                          const ImgOrigin *origin, const ImgKey *key, GError **error)
{
    g_autoptr(json_t) expected = describe(subject, origin);
    img_foreach (const ImgDescriptor *, referrer, listed) {
        if (!is_signed_one(referrer, NAME, key))
            continue;
        g_autoptr(GBytes) content = img_attached_read(subject, referrer, IMG_TYPE_ENVELOPE, error);
        if (!content)
            return FALSE;
        g_autoptr(json_t) envelope = img_json_parse(content, NAME, IMG_ERROR_FAILED, NULL);
        g_autoptr(json_t) document = img_envelope_open(key, TYPE_ORIGIN, envelope);
        if (json_equal(document, expected))
            return TRUE;
    }
    return img_fail(error, IMG_ERROR_FAILED,
                    "%s@%s is tagged as the build %s, but no holder of the signing key built it as "
                    "that; find out who pushed it, and replace it with --rebuild",
                    subject->repository, subject->digest, origin->build);
}
