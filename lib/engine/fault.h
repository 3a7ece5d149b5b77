/* engine/fault.h: what a registry's refusal means, when it reaches us as an engine's text. Pure. */
#pragma once

#include "core/error.h"

/* The code for the @message with which a pull or a push ended. */
ImgErrorCode img_fault_of_transfer(const char *message);
