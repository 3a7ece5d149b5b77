/* probe/capability.h: which of the driver's libraries NVIDIA's container runtime will supply. It
 * goes by the image's NVIDIA_DRIVER_CAPABILITIES. */
#pragma once

#include "probe/roles.h"

#define IMG_CAPABILITIES "NVIDIA_DRIVER_CAPABILITIES"

/* The capability that the driver's library @name takes, if the image does not ask for it; else
 * NULL. */
const char *img_capability_lacking(const ImgRoles *roles, const char *name);

/* How to ask for @capability too. */
const char *img_capability_fix(const char *capability);
