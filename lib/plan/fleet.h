/* plan/fleet.h: holding a target's base against the fleet, before anything is built. */
#pragma once

#include "plan/target.h"

/* For the planner: adds to the problems of a @target that has its pins. */
void img_fleet_check_base(const ImgWorkspace *workspace, const ImgTarget *target);
