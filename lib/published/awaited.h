/* published/awaited.h: how far a candidate has come, by its marks and by the list of its evidence.
 * No document is read, so this is for planning; what passes it is publish/fleet.h. */
#pragma once

#include "ledger/run.h"
#include "published/published.h"

/* Whether a run has left its testimony that @build passes those of @run's checks that need no GPU.
 * What cannot be read is taken to be missing. */
gboolean img_awaited_is_checked(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                                const ImgRun *run, const ImgBuild *build);

/* Of ImgMachine, borrowed: those that gate @spec and have not passed @build, which may be NULL. */
GPtrArray *img_awaited_machines(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                                const ImgSpec *spec, const ImgBuild *build);
