/* lock/advance.h: the update of one target. What is on offer is solved and tried, and where that
 * fails the culprits are looked for. */
#pragma once

#include "lock/update.h"

/* Fills in @update, which has its spec. @dependents may be NULL: the ids of targets on top of it,
 * each after its parent, that must pass too. */
void img_advance(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                 const ImgUpdateRequest *request, const ImgList *dependents, ImgUpdate *update);
