/* files/revision.h: the files of a git revision, byte for byte as a checkout of it would have them.
 * Paths are relative to the folder that it was opened in. The work tree is left alone. */
#pragma once

#include "core/error.h"

typedef struct ImgRevision ImgRevision;

ImgRevision *img_revision_open(const char *folder, const char *name, GError **error);
void img_revision_free(ImgRevision *revision);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgRevision, img_revision_free)

char *img_revision_commit(const ImgRevision *revision);

/* Whether the way to @path leads through a link. */
gboolean img_revision_is_linked(ImgRevision *revision, const char *path);

typedef enum {
    IMG_EXPORT_AS_IT_IS, /* The links under a folder stay links. */
    IMG_EXPORT_SOURCES,  /* As img_fileset_add_sources() reads it: through links. */
} ImgExportKind;

/* Writes what is at @path, if anything, to @target. What cannot be reproduced is no failure, since
 * a build may not need it: its place goes into @gaps, with the reason. */
gboolean img_revision_export(ImgRevision *revision, const char *path, ImgExportKind kind,
                             const char *target, GHashTable *gaps, GError **error);

/* Adds to @places, as absolute paths, where the links at and under the source @path lead. */
void img_revision_trace_links(ImgRevision *revision, const char *path, GPtrArray *places);
