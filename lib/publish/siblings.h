/* publish/siblings.h: finding a layer in the repositories of the catalog's other images, so that a
 * machine that does not remember where it went can mount it too. */
#pragma once

#include "hosts/hosts.h"

/* One of those repositories, other than @repository, that has @blob; or NULL. Those with the most
 * similar names are asked first, and the larger the blob, the more. */
char *img_siblings_find_holder(ImgHosts *hosts, ImgTask *task, const char *repository,
                               const ImgDescriptor *blob);
