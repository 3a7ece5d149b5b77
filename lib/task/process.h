/* task/process.h: running another program to its end. */
#pragma once

#include "task/task.h"

/* Runs @command with @input, which must be short, and collects up to 1 MiB of its standard output.
 * It is killed if @task stops. Sets *@status as waitpid() does. Not finding it is
 * IMG_ERROR_UNAVAILABLE. */
gboolean img_process_run(ImgTask *task, const char *const *command, const char *input,
                         GString *output, int *status, GError **error);
