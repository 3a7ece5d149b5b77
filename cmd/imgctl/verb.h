/* verb.h: what imgctl adds to a row of commands/verbs.def. Each verb has a file of its own. */
#pragma once

#include "commands/call.h"
#include "print.h"

typedef struct {
    const char *home; /* The workspace, or NULL. */
    const ImgCommand *command;
    ImgTask *task;
} Invocation;

typedef struct {
    json_t *(*run)(const Invocation *invocation, GError **error); /* NULL if it has a handler. */
    void (*print)(const json_t *result); /* May be NULL. Also gets what is known after a failure. */
} Verb;

#define VERB(id, name, ...) extern const Verb verb_##name;
#include "commands/verbs.def"
#undef VERB
