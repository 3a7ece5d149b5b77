/* lock/cooldown.h: telling a solver which packages are too young. */
#pragma once

#include "hosts/hosts.h"
#include "lock/holds.h"

/* If the catalog has a cooldown, adds the files `cooldown` and `spared.tsv` to @orders: see
 * images/runtime/packages/install.sh. Spared are what @lock has, each version that mends an
 * advisory, and the packages of @holds, which are of ImgHold, whose aim is a newer version. */
gboolean img_cooldown_add_orders(ImgHosts *hosts, ImgTask *task, const ImgLock *lock,
                                 const ImgSpec *spec, const GPtrArray *holds, ImgMap *orders,
                                 GError **error);
