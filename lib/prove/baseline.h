/* prove/baseline.h: what worked in the build that `latest` names, by its evidence. */
#pragma once

#include "published/published.h"
#include "verify/uses.h"

/* Sets *@baseline, which the caller owns, for the image on @platform of the build that `latest`
 * names in @published. Leaves it NULL if there is none. Fails only if the registry is in trouble:
 * a baseline says itself if its evidence is missing or cannot be read. */
gboolean img_baseline_find(ImgHosts *hosts, ImgTask *task, const ImgPublished *published,
                           const ImgPlatform *platform, ImgBaseline **baseline, GError **error);

/* The baseline of @spec for a run that publishes nothing, or NULL. It says itself if the registry
 * could not be asked. */
ImgBaseline *img_baseline_look_up(ImgHosts *hosts, ImgTask *task, const ImgSpec *spec);
