/* hosts/batches.h: sending an engine the layers that it lacks. It stores a whole archive before it
 * unpacks any of it, each on one core. So many bytes go as several images, each with more of the
 * layers, and one is stored while the one before is unpacked. Private to this folder. */
#pragma once

#include "hosts/load.h"

/* Has the engine make the image of @request, whose manifest is @manifest. @lacking has the layers
 * to send, as ImgLayer, the lowest first. */
gboolean img_batches_send(ImgTask *task, const ImgLoadRequest *request, const ImgManifest *manifest,
                          const GPtrArray *lacking, GError **error);
