/* spec/contents.h: what an entry's packages, files, secrets and user mean for its spec. Pure. */
#pragma once

#include "spec/spec.h"

/* Whether it asks for conda or pip packages, which need the component python. */
gboolean img_entry_needs_python(const ImgEntry *entry);

void img_spec_check_contents(ImgSpec *spec, const ImgSettings *settings);

/* Warns in @problems of each of @values, which are written under @field, that looks like a
 * secret. */
void img_secrets_warn(GPtrArray *problems, const ImgEntry *entry, const char *field,
                      const ImgMap *values);
