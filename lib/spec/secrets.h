/* spec/secrets.h: what is wrong with an entry's secrets, and secrets in the wrong place. Pure. */
#pragma once

#include "spec/spec.h"

void img_spec_check_secrets(ImgSpec *spec);
