/* commands/nightwatch.h: the steps of a night that look outside: at advisories, and at the bases.
 * Each adds to the night's @result. */
#pragma once

#include "commands/night.h"

/* Audits what is published. Each advisory that the night's memory lacks gets a warning, before all
 * others. */
void img_night_audit(const ImgNight *night, json_t *result);

/* Warns of each locked base that has moved or gone, and lists the news. */
void img_night_look_at_bases(const ImgNight *night, json_t *result);
