/* manage/retention.h: which builds in one repository may go. Pure. */
#pragma once

#include "pipeline/shelf.h"

typedef struct {
    gint64 now, min_age; /* In microseconds. */
    gsize keep;
    const json_t *protect; /* Globs over tags. */
    const json_t *in_use;  /* Keys, <key>-<checks hash> and digests -> who uses them. */
    const json_t *unknown; /* Names whose builds must all stay -> why. */
} ImgRetention;

/* @digests maps each tag of the repository to its digest, and @children each index to the digests
 * in it. Reads the tags into @shelves, and returns [{repository, build, digest, tags, kept}], where
 * kept is the reason, or null for a build that may be deleted. */
json_t *img_retention_judge(const ImgRetention *policy, const GPtrArray *shelves,
                            const json_t *digests, const json_t *children);

/* Whether the tag is one of those that we add and never move. */
gboolean img_retention_is_fixed(const char *tag);
