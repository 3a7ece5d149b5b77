/* engine/storage.h: the disks that an engine on this machine fills. */
#pragma once

#include "engine/engine.h"

/* The bytes free on the engine's fullest disk, or -1 if none can be seen from here. */
gint64 img_storage_free(ImgEngine *engine, ImgTask *task);
