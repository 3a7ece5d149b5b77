/* publish/announce.h: letting runs that overlap learn of this one, before its long work begins. */
#pragma once

#include "plan/plan.h"

/* Leaves word of the key that @plan wants, if that is news: see img_ledger_announce(). The plan may
 * be one that has not asked the registry. A registry that refuses will refuse the image too, and
 * say why then. */
void img_announce(ImgHosts *hosts, ImgTask *task, const ImgPlan *plan);
