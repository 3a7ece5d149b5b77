/* spec/secrets.h: what is wrong with an entry's secrets, and secrets in the wrong place. Pure. */
#pragma once

#include "spec/spec.h"

void img_spec_check_secrets(ImgSpec *spec);

/* Warns in @problems of each of @values, which are written under @field, that looks like a
 * secret. */
void img_secrets_warn(GPtrArray *problems, const ImgEntry *entry, const char *field,
                      const ImgMap *values);
