/* plan/order.h: which images must be built before which. An image *needs* its parent and its
 * donors (recipe/donors.h). */
#pragma once

#include "spec/spec.h"

/* The names that @name needs, its parent first. */
ImgList *img_order_needs(const ImgWorkspace *workspace, const char *name);

/* The catalog's images that @names need, directly or not, and that are not among them. */
ImgList *img_order_implied(const ImgWorkspace *workspace, const ImgList *names);

/* The ids of all that @names need, on the platforms that @names are made for. */
ImgList *img_order_needed_ids(const ImgWorkspace *workspace, const ImgList *names);

/* Of ImgList: those of @names that need nothing, then those that need only such images, and so on.
 * One that img_order_accept() refuses counts as needing nothing. */
GPtrArray *img_order_generations(const ImgWorkspace *workspace, const ImgList *names);

/* Fails if what @name needs runs in a circle, or is more than IMG_LINEAGE_LIMIT deep. */
gboolean img_order_accept(const ImgWorkspace *workspace, const char *name, GError **error);
