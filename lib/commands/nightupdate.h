/* commands/nightupdate.h: the last step of a night, which proposes a newer lock. */
#pragma once

#include "commands/night.h"

/* Tries the fixes, and then all that is newer, as far as the catalog asks for either. Commits what
 * passes to the night's branch, and adds to its @result. */
void img_night_update(const ImgNight *night, json_t *result);
