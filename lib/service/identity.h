/* service/identity.h: what a request comes to at this moment, beyond its text and its workspace. */
#pragma once

#include "commands/command.h"
#include "task/task.h"

/* A hash of what @command resolves to on the snapshot in @copy: a build's keys, the id of a test's
 * image, or the digests at a sync's source. NULL if that cannot be told soon, and always for a
 * nightly, which goes on resolving all night. */
char *img_identity_resolve(const char *home, const char *copy, const ImgCommand *command,
                           ImgTask *parent);
