/* evidence/notes.h: the annotations on attached evidence. A list of an image's referrers has them,
 * so they answer without a document being fetched; but they prove nothing. */
#pragma once

#include "evidence/key.h"
#include "sync/attached.h"

#define IMG_NOTE_KIND "imgctl.evidence"
#define IMG_NOTE_SIGNER "imgctl.signer"
#define IMG_NOTE_CREATED "org.opencontainers.image.created"
#define IMG_NOTE_NEEDS                                                                             \
    "imgctl.needs" /* On a verdict: its `needs` as JSON, unless that is long.                      \
                    */

#define IMG_TYPE_ENVELOPE "application/vnd.dsse.envelope.v1+json"

/* For a document of the @kind that is made now, and is signed by @key unless that is NULL. */
ImgMap *img_notes_new(const char *kind, const ImgKey *key);

/* Notes the GPUs on which the image has passed by the document @verdict. */
void img_notes_add_gpus(ImgMap *notes, const json_t *verdict);

/* Every GPU that is noted in @listed: an array of {machine, arch, driver, cuda}, of which each may
 * be missing. */
json_t *img_notes_list_gpus(const GPtrArray *listed);

/* Sets *@document, unless @referrer holds no JSON of @type. */
gboolean img_notes_fetch(const ImgSubject *subject, const ImgDescriptor *referrer, const char *type,
                         json_t **document, GError **error);
