/* lock/advance.h: the update of one target. What is on offer is solved and tried, and where that
 * fails the culprits are looked for. */
#pragma once

#include "lock/update.h"

/* Fills in @update, which has its spec. */
void img_advance(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                 const ImgUpdateRequest *request, ImgUpdate *update);
