/* pipeline/withdraw.h: taking back the signed pass of a build that has failed without a verdict to
 * show for it: with its parent, or where the verdict could not be attached. Private to this folder.
 */
#pragma once

#include "pipeline/job.h"

/* Signs a failed verdict of each failed build that the job has come across, if the newest that its
 * key signed is a pass. A run that leaves `latest` alone signs none. */
gboolean img_withdraw_failed(ImgJob *job, GError **error);
