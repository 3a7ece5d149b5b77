/* publish/publisher.h: writing the tags of one name, for a target or for a whole image. The ledger
 * learns all that is written. Private to this folder. */
#pragma once

#include "plan/target.h"
#include "published/survey.h"

/* The work of one thread. Its ledger and its run are its own, and change as it goes. */
typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgSpec *spec;
    ImgPublished *published; /* NULL without --push. */
    ImgRun run;
    ImgList *warnings;
} ImgPublisher;

/* A survey by the publisher's run, into its ledger. It borrows from @publisher. */
ImgSurvey img_publisher_survey(const ImgPublisher *publisher);

/* Borrowed, or NULL: the `tags` of the image's entry. */
const ImgList *img_publisher_tags(const ImgPublisher *publisher);

/* Says the warning, and adds it to the publisher's. */
void img_publisher_warn(const ImgPublisher *publisher, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Takes @cause, which may be NULL, as *@error. If that is set already, it is a warning that starts
 * with @trouble. */
void img_publisher_add_trouble(const ImgPublisher *publisher, GError *cause, const char *trouble,
                               GError **error);

/* Writes the tag of @move. If its digest is not known, it asks what its source names, and writes
 * nothing if that is gone. */
gboolean img_publisher_move(const ImgSurvey *survey, const ImgTagMove *move, GError **error);

/* Adds a mark of @kind, under the checks @hash, which may be NULL, to a published image. */
gboolean img_publisher_mark(const ImgSurvey *survey, const ImgArtifact *artifact, ImgMarkKind kind,
                            const char *hash, GError **error);

/* Moves build-<key> to @artifact. If the registry refuses, its next list shows the build. */
void img_publisher_point_at_newest(const ImgPublisher *publisher, const ImgArtifact *artifact);
