#include "spec/secrets.h"

#include "core/secrets.h"

void img_secrets_warn(GPtrArray *problems, const ImgEntry *entry, const char *field,
                      const ImgMap *values)
{
    img_map_each (values, value) {
        if (img_secrets_looks_like(value->key, value->text))
            img_problems_add(problems, entry, IMG_PROBLEM_WARNING, "secret",
                             "%s: %s looks like a secret, and whoever pulls the image can read "
                             "it; give it under `secrets`",
                             field, value->key);
    }
}

void img_spec_check_secrets(ImgSpec *spec)
{
    img_secrets_warn(spec->problems, spec->entry, "args", spec->entry->args);
    img_secrets_warn(spec->problems, spec->entry, "env", spec->entry->env);
    img_map_each (spec->entry->secrets, pair) {
        const ImgSecret *secret = pair->item;
        if (!secret->file == !secret->env)
            img_spec_add_problem(spec, IMG_PROBLEM_ERROR, "entry",
                                 "secrets: '%s' needs either `file` or `env`", pair->key);
    }
}
