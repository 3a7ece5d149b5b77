/* make/malice.h: keeping packages that OSV lists as malicious out of images. */
#pragma once

#include "plan/target.h"

/* Of ImgPackage: pip's packages, and their build tools, in the locks of @target and of the images
 * that it is made from. Those from a folder or from git are left out, since they only share a name
 * with an index's. */
GPtrArray *img_malice_list_suspects(const ImgTarget *target);

/* Fails with IMG_ERROR_FAILED if one of those is listed as malicious, and as advisory/databases.h
 * says if that cannot be known. It asks only where the catalog has `advisories`. */
gboolean img_malice_check(ImgHosts *hosts, ImgTask *task, const ImgTarget *target, GError **error);

/* Adds `not-malicious.txt` to a solver's @orders: see images/runtime/packages/install.sh. Without
 * the database it adds nothing, and leaves the refusal to the build. */
void img_malice_add_orders(ImgHosts *hosts, ImgTask *task, ImgMap *orders);
