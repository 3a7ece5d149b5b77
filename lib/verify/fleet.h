/* verify/fleet.h: which of the declared machines would refuse to start an image. Pure. */
#pragma once

#include "spec/spec.h"
#include "verify/report.h"

/* Adds a finding for each machine that does not meet @requirement, an NVIDIA_REQUIRE_CUDA. */
void img_fleet_check(const ImgWorkspace *workspace, const ImgSpec *spec, const char *requirement,
                     ImgReport *report);
