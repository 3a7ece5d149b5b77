/* publish/partcache.h: keeping parts in the registry, for other machines. */
#pragma once

#include "plan/target.h"

/* Pushes those of the target's parts that the registry lacks. A failure is only a note. */
void img_part_cache_fill(ImgHosts *hosts, ImgTask *task, const ImgTarget *target);
