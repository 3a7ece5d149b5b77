/* evidence/attestations.h: the in-toto attestations that travel with a published image, format 1.
 *
 * Each is attached as it is, for tools that have no key. Once the image has passed they are
 * attached again, signed, as Sigstore bundles. cosign takes any bundle for the image's signature,
 * so an image that has not passed must have none.
 *
 * A function that takes no subject goes by the annotations of referrers, which prove nothing. */
#pragma once

#include "evidence/key.h"
#include "sync/attached.h"

typedef enum {
    IMG_EVIDENCE_INVENTORY,  /* See evidence/cyclonedx.h. */
    IMG_EVIDENCE_VERDICT,    /* See evidence/verdict.h. */
    IMG_EVIDENCE_PROVENANCE, /* See evidence/provenance.h. */
    IMG_EVIDENCE_SIGNATURE,  /* An empty one, which is only ever signed. */
    IMG_EVIDENCE_KINDS,
} ImgEvidenceKind;

/* "inventory", "verdict", "provenance" or "signature". */
const char *img_evidence_name(ImgEvidenceKind kind);

typedef struct {
    json_t *documents[IMG_EVIDENCE_KINDS]; /* Each may be NULL. */
    guint of_other_keys, of_other_images;  /* The bundles that reading has passed over. */
} ImgAttestations;

void img_attestations_clear(ImgAttestations *attestations);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ImgAttestations, img_attestations_clear)

/* Adds an ImgAttachment for each document to @attachments: signed with @key, or else plain. Of an
 * image there is one inventory, provenance and signature, so those in @listed are left out, but
 * for an inventory of format 1. */
gboolean img_attestations_pack(const ImgAttestations *attestations, const ImgSubject *subject,
                               const ImgKey *key, const GPtrArray *listed, GPtrArray *attachments,
                               GError **error);

/* Gives each of @attachments, which are for @build, the label of its tag. */
void img_attestations_label(const GPtrArray *attachments, const char *build);

/* The label in the tag of @build's plain document of @kind. */
char *img_attestations_label_of(ImgEvidenceKind kind, const char *build);

/* Fills the zeroed @attestations with what @key has signed of @subject; with NULL, with what is
 * plain. Of several verdicts it takes the newest. */
gboolean img_attestations_read(const ImgSubject *subject, const ImgKey *key,
                               ImgAttestations *attestations, GError **error);

/* Sets *@packages, which the caller owns, to those of the plain inventory, if there is one. */
gboolean img_attestations_read_packages(const ImgSubject *subject, GPtrArray **packages,
                                        GError **error);

/* Sets *@needs, which the caller owns, to those of the newest plain verdict in @listed, if it has
 * any: see evidence/verdict.h. */
gboolean img_attestations_read_needs(const ImgSubject *subject, const GPtrArray *listed,
                                     json_t **needs, GError **error);

/* Whether @referrer is one of ours. */
gboolean img_attestations_owns(const ImgDescriptor *referrer);

/* Whether @listed has a signature of @key, which may be NULL for any. */
gboolean img_attestations_is_signed(const GPtrArray *listed, const ImgKey *key);

/* Whether @listed has a signature of @key, which may be NULL for any, and the newest verdict that
 * it signed is a pass. */
gboolean img_attestations_is_endorsed(const GPtrArray *listed, const ImgKey *key);

/* Whether @listed has each of the three documents: signed if @is_signed, by @key unless that is
 * NULL; else plain. An image whose packages could not be listed needs no inventory. */
gboolean img_attestations_is_whole(const GPtrArray *listed, gboolean is_signed, const ImgKey *key);

/* The time for a new verdict: @now, unless a clock that was ahead has dated the newest later. */
gint64 img_attestations_date_verdict(const GPtrArray *listed, const ImgKey *key, gint64 now);

/* A builder's signed word that it made an image. The machine that tests and signs an image may not
 * be the one that built it, and would otherwise sign whatever anyone had pushed under a build's
 * tag. Its type is not a statement's, so it cannot be passed off as the image's signature. */
typedef struct {
    const char *name, *build;
} ImgOrigin;

ImgAttachment *img_origin_pack(const ImgSubject *subject, const ImgOrigin *origin,
                               const ImgKey *key, GError **error);

/* Whether @listed, the subject's referrers, claims to have one of @key; with NULL, of any. */
gboolean img_origin_is_listed(const GPtrArray *listed, const ImgKey *key);

/* Fails unless one of @listed, the subject's referrers, proves @origin under @key. */
gboolean img_origin_check(const ImgSubject *subject, const GPtrArray *listed,
                          const ImgOrigin *origin, const ImgKey *key, GError **error);
