/* publish/index.h: publishing the targets of a plan as one index, whose marks say what theirs all
 * do. Private to this folder. */
#pragma once

#include "publish/promote.h"

/* For a plan none of whose targets has failed. If every platform has a build, it sees that there is
 * an index of just those, which passes once they all have. */
gboolean img_index_publish(ImgPromoter *promoter, GError **error);

/* Marks as failed each index that consumers could be given, if an image in it has failed. */
gboolean img_index_blame(ImgPromoter *promoter, GError **error);
