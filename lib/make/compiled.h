/* make/compiled.h: the wheels of recipe/compile.h. Each is a stock of one file, and is compiled
 * only if that is not known. Private to this folder. */
#pragma once

#include "make/builder.h"

/* A variant of @like with the packages of @solved, which may be @like itself, and with a wheel in
 * place of each source. @builder gets the files of those. */
ImgTarget *img_compiled_settle(ImgTargetBuilder *builder, ImgTask *task, const ImgTarget *like,
                               const ImgTarget *solved, GError **error);
