/* spec/contents.h: what an entry's packages, files and user mean for its spec. Pure. */
#pragma once

#include "spec/spec.h"

/* Whether it asks for conda or pip packages, which need the component python. */
gboolean img_entry_needs_python(const ImgEntry *entry);

void img_spec_check_contents(ImgSpec *spec, const ImgSettings *settings);
