/* recipe/agreement.h: whether the files that an entry names agree with its name about Python and
 * CUDA. Private to this folder. */
#pragma once

#include "recipe/composer.h"

/* Fails where an environment.yml, or the locked packages of a project file, are for others. The
 * recipe has its steps. */
gboolean img_agreement_check(const ImgComposer *composer, const ImgRequested *requested,
                             GError **error);
