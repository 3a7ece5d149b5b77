/* spec/toolkit.h: images that have only a part of CUDA, by a flavour or by `toolkit`. Pure. */
#pragma once

#include "spec/spec.h"

/* Of ImgCudaPiece: those that the spec's flavour or `toolkit` promises. None for a whole
 * toolkit. */
GPtrArray *img_pieces_promised(const ImgWorkspace *workspace, const ImgSpec *spec);

/* For this folder: gives the spec its pieces, and sees that they and its flavour make sense. */
void img_toolkit_choose(ImgSpec *spec, const ImgWorkspace *workspace);
