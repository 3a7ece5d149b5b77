/* publish/owed.h: what a run owes the registry however it has ended: word of each bad build that
 * it came across, and its claim. Private to this folder. */
#pragma once

#include "publish/publisher.h"
#include "verify/outcome.h"

/* Whether work that ended with @verdict and @error, which may be NULL, found the image at fault. */
gboolean img_owed_has_failed(ImgVerdict verdict, const GError *error);

/* Writes the marks that are owed, and signs a failed verdict of each failed build whose newest
 * signed verdict is a pass. Its failure outweighs *@error, which may be set already. */
void img_owed_tell_of_bad_builds(const ImgPublisher *publisher, GError **error);

/* Tells of bad builds, and leaves the run's claim unless the host got in its way. *@error may be
 * set already. It does nothing once the task is cancelled. */
void img_owed_settle(const ImgPublisher *publisher, gboolean has_failed, GError **error);
