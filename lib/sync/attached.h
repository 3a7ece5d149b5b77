/* sync/attached.h: the files that are attached to an image in a registry, as OCI referrers. Where
 * the registry has no referrers API, their list is an index under the tag sha256-<hex>.
 *
 * Each referrer also has a tag of its own. That keeps it from a registry's clean-up of untagged
 * manifests, and lets it be found when a second writer of the index has dropped its entry. */
#pragma once

#include "oci/manifest.h"
#include "registry/client.h"

/* An image or an index. It borrows all. */
typedef struct {
    ImgRegistry *registry;
    ImgTask *task;
    const char *repository, *digest;
} ImgSubject;

typedef struct {
    const char *type; /* A media type, which is also its artifact's. */
    GBytes *content;
    ImgMap *annotations;
    char *label; /* For its tag: see img_referrer_tag(). It must be set before it is stored. */
} ImgAttachment;

/* Takes @content and @annotations. */
ImgAttachment *img_attachment_new(const char *type, GBytes *content, ImgMap *annotations);
void img_attachment_free(ImgAttachment *attachment);

/* Of ImgDescriptor: the manifests that refer to @subject. */
GPtrArray *img_attached_list(const ImgSubject *subject, GError **error);

/* Of ImgDescriptor: the referrers that @subject really has, which the caller owns. An entry whose
 * manifest is gone is left out, and a referrer that only one of the repository's @tags names is
 * added. @tags may be NULL. So may @has_unlisted, which is set to whether the index lacks any. */
GPtrArray *img_attached_survey(const ImgSubject *subject, const ImgList *tags,
                               gboolean *has_unlisted, GError **error);

/* Stores @content as a blob of @type in the subject's repository. */
ImgDescriptor *img_attached_put_blob(const ImgSubject *subject, const char *type, GBytes *content,
                                     GError **error);

/* Stores @attachments, and returns once the registry lists them. */
gboolean img_attached_add(const ImgSubject *subject, const GPtrArray *attachments, GError **error);

/* The file that @referrer holds, if it is of @type; else IMG_ERROR_NOT_FOUND. */
GBytes *img_attached_read(const ImgSubject *subject, const ImgDescriptor *referrer,
                          const char *type, GError **error);

/* Deletes the manifests of @referrers, and then what the subject's @tags point at. */
gboolean img_attached_remove(const ImgSubject *subject, const GPtrArray *referrers,
                             const ImgList *tags, GError **error);
