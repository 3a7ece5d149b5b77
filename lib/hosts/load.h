/* hosts/load.h: giving an assembled image to the engine, which has its base. */
#pragma once

#include "engine/images.h"
#include "hosts/shelf.h"
#include "layer/assembly.h"

/* Knows which layers each engine has in our images, so that it is sent only the others. Threads may
 * share it. */
typedef struct ImgLoads ImgLoads;

/* Borrows @shelf. */
ImgLoads *img_loads_new(ImgShelf *shelf);
void img_loads_free(ImgLoads *loads);

typedef struct {
    ImgEngine *engine;
    const ImgAssembly *assembly;
    const char *name;
    /* The containerd store knows layers by their blobs, and pushes them as it was given them. Only
     * it needs the rest. */
    const char *base_id;
    const ImgStack *base; /* If this is NULL, the engine is asked for the blobs of that image. */
    ImgPacking packing;
} ImgLoadRequest;

/* Confirms that the engine then has exactly that image. */
ImgLocalImage *img_load_image(ImgLoads *loads, ImgTask *task, const ImgLoadRequest *request,
                              GError **error);
