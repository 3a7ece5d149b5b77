/* prove/inventory.h: what an image holds, and how two differ. The caller owns the arrays. */
#pragma once

#include "hosts/hosts.h"
#include "plan/inputs.h"
#include "verify/packages.h"

/* Of ImgPackage: those of @image, which the engine that builds has. */
GPtrArray *img_inventory_of_local(ImgHosts *hosts, ImgTask *task, const ImgLocalImage *image,
                                  const ImgPlatform *platform, GError **error);

/* Of ImgPackage. Sets *@image, which is borrowed from the hosts. */
GPtrArray *img_inventory_list(ImgHosts *hosts, ImgTask *task, const char *reference,
                              const ImgPlatform *platform, const ImgLocalImage **image,
                              GError **error);

/* Of ImgPackageChange. Variables, labels and recipes are compared as packages are. Indexes are
 * compared on the platforms of @inputs or, if one of them is ours, on all that they have. */
GPtrArray *img_inventory_diff(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                              const char *one, const char *other, GError **error);
