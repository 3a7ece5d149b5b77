/* verify/carry.h: running batches as one command of the probe's, on a machine of which only the
 * output comes back. Private to this folder.
 *
 * The image there has the checks' files in it, and IMG_CHECKS_FOLDER/suite.json: the `variables`
 * of all, and `steps`, each with the `command` of one batch and `variables` of its own. */
#pragma once

#include "verify/batch.h"

/* Runs @batches, which are of ImgBatch, by their visit's carrier. Once the first has ended, the
 * others are waited for only if @admit returns TRUE. Fails as img_batch_run() does; the runs that
 * had ended by then keep their reports. */
gboolean img_carry_run(ImgTask *task, const GPtrArray *batches, gboolean (*admit)(void *data),
                       void *data, GError **error);
