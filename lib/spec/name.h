/* spec/name.h: the grammar <project>-linux-<os>[-<arch>][-<token>...]. Faults go to the spec's
 * problems. Private to this folder. */
#pragma once

#include "spec/spec.h"

/* Fills @spec from its name; its platform only if that states one. FALSE if not even the system
 * could be read. */
gboolean img_name_read(ImgSpec *spec, const ImgWorkspace *workspace);

/* Reads tokens such as "py3.8-gcc9": components go to @versions, and labels to the spec. */
void img_name_read_tokens(ImgSpec *spec, const ImgWorkspace *workspace, const char *tokens,
                          ImgMap *versions);
