/* sync/attached.h: the files that are attached to an image in a registry, as OCI referrers. Where
 * the registry has no referrers API, their list is an index under the tag sha256-<hex>. */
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
} ImgAttachment;

/* Takes @content and @annotations. */
ImgAttachment *img_attachment_new(const char *type, GBytes *content, ImgMap *annotations);
void img_attachment_free(ImgAttachment *attachment);

/* Of ImgDescriptor: the manifests that refer to @subject. The caller owns it. */
GPtrArray *img_attached_list(const ImgSubject *subject, GError **error);

/* Stores @attachments, and returns once the registry lists them. */
gboolean img_attached_add(const ImgSubject *subject, const GPtrArray *attachments, GError **error);

/* The file of one of that list, if it is of @type; else IMG_ERROR_NOT_FOUND. */
GBytes *img_attached_read(const ImgSubject *subject, const ImgDescriptor *referrer,
                          const char *type, GError **error);

/* Deletes the manifests of @referrers, and then what the subject's @tags point at. */
gboolean img_attached_remove(const ImgSubject *subject, const GPtrArray *referrers,
                             const ImgList *tags, GError **error);
