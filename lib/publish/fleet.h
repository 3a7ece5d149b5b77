/* publish/fleet.h: having every machine that gates an image pass its candidate. Runs share nothing
 * but the registry: each pass is marked there when it comes, and whichever run finds that all have
 * passed writes the verdict. Private to this folder. */
#pragma once

#include "publish/attest.h"

/* Tests the build of @attested on the machines that have yet to pass it, side by side, and attests
 * the verdict once there is one. Without a proof in @attested it goes by the testimony that an
 * earlier run has left. NULL if there is none, or if the build is not one for such machines. */
ImgProof *img_fleet_prove(ImgPublisher *publisher, const ImgAttested *attested);
