/* sync/layout.h: an OCI image layout, as oci:DIR or oci-archive:FILE. Threads may share it.
 * It can hold several repositories: the tags of a named one are filed as "name:tag". */
#pragma once

#include "sync/store.h"

typedef struct ImgLayout ImgLayout;

gboolean img_layout_is_address(const char *address);

/* A relative path is taken from @folder. Sets *@tag to what follows the path and a colon, if
 * anything does. Unless it is @for_writing, the layout must exist. */
ImgLayout *img_layout_open(const char *address, const char *folder, gboolean for_writing,
                           char **tag, GError **error);
void img_layout_free(ImgLayout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgLayout, img_layout_free)

/* The repositories in @layout; "" is the one without a name. */
ImgList *img_layout_names(ImgLayout *layout);

ImgStore *img_store_in_layout(ImgLayout *layout, const char *name);

/* Makes the new tags visible. Until then the layout holds what it did before. */
gboolean img_layout_finish(ImgLayout *layout, GError **error);
