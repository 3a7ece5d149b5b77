/* verify/fleet.h: which of the declared machines would refuse to start an image. Pure. */
#pragma once

#include "spec/spec.h"
#include "verify/report.h"

/* Adds a finding for each machine that does not meet the NVIDIA_REQUIRE_CUDA among @variables, an
 * image's environment. */
void img_fleet_check(const ImgWorkspace *workspace, const ImgSpec *spec, const ImgMap *variables,
                     ImgReport *report);

/* For a GPU that was attached by a route that enforces nothing: adds a warning, and returns TRUE,
 * if its driver, which is for @driver_cuda, is older than the image asks for. */
gboolean img_fleet_check_tester(const ImgMap *variables, const char *driver_cuda,
                                ImgReport *report);

/* Borrowed: the NVIDIA_REQUIRE_CUDA among an image's @variables, unless that is turned off. */
const char *img_fleet_requirement(const ImgMap *variables);
