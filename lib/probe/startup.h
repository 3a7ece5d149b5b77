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

/* Whether @entrypoint has a shell start a script that would run its arguments, and passes it none.
 */
gboolean img_startup_drops_arguments(const GPtrArray *entrypoint);

/* The line of /etc/passwd for the image's user, or NULL. */
const char *img_startup_account(void);

/* Goes through an entrypoint that runs its arguments, or else through the file that the image's
 * shells read first, and takes on the variables that result. Returns why that failed, or NULL. */
const char *img_startup_adopt(void);

/* The variables of a login shell of the image's user, which starts with as few as ssh and Slurm
 * give it. Logins @by_server also get /etc/environment. NULL, with *@why_not, if it runs no
 * command. */
GStrv img_startup_log_in(gboolean by_server, const char **why_not);

/* Prints the variables, at the far end of an entrypoint or a login shell. */
void img_startup_print_environment(void);
