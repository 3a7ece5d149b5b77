/* pipeline/ship.h: publishing a plan's new image and its parts, and what that costs a runner. */
#pragma once

#include "pipeline/assemble.h"

/* Sets *@cost, if the registry tells, against what `latest` named when the plan was made. The
 * caller owns the result. */
ImgArtifact *img_ship_image(ImgHosts *hosts, ImgTask *task, const ImgPlan *plan,
                            ImgPublished *published, const ImgMade *made, const char *build,
                            ImgCost *cost, GError **error);

/* The layers of what `latest` named for the plan's platform, or NULL. The caller owns it. */
ImgStack *img_ship_find_latest(ImgTask *task, const ImgPlan *plan);
