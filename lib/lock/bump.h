/* lock/bump.h: moving the catalog and its lock from one version to another. */
#pragma once

#include "hosts/hosts.h"
#include "lock/draft.h"
#include "plan/inputs.h"

/* Locks the images of @draft, if there is a lock, and notes in each how that went. Unless it is a
 * @dry_run, writes the catalog, which sets *@is_written, and then the lock. */
gboolean img_bump(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                  const ImgDraft *draft, gboolean dry_run, gboolean *is_written, GError **error);
