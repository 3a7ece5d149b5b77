/* plan/fleet.h: holding a target's base against the fleet, before anything is built. */
#pragma once

#include "plan/target.h"

/* For the planner: adds to the problems of a @target that has its pins. */
void img_target_check_fleet(const ImgWorkspace *workspace, const ImgTarget *target);
