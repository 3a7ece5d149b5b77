/* probe/startup.h: the environment in which the image starts a command.
 *
 * imgctl runs the probe in place of the entrypoint. Many entrypoints only prepare, and then run
 * their arguments: they activate an environment, or turn on CUDA's forward compatibility. */
#pragma once

#include "probe/paths.h"

/* The image's ENTRYPOINT or CMD, by its variable's name. */
GPtrArray *img_startup_words(const char *variable);

/* The shell text that @word stands for: a script's content, or else the word. */
char *img_startup_text(const char *word);

/* Whether @entrypoint only prepares and then runs its arguments, by what its scripts say. */
gboolean img_startup_runs_arguments(const GPtrArray *entrypoint);

/* Goes through an entrypoint that runs its arguments, or else through the file that the image's
 * shells read first, and takes on the variables that result. Returns why that failed, or NULL. */
const char *img_startup_adopt(void);

/* Prints the variables for img_startup_adopt(), from the far end of the entrypoint. */
void img_startup_print_environment(void);
