/* remote/remote.h: running one command in an image, on a machine that is not an engine of ours. */
#pragma once

#include "config/machine.h"
#include "core/lines.h"
#include "task/task.h"

/* It borrows all. */
typedef struct {
    const ImgMachine *machine;
    const ImgList *gpus;        /* Those that its `arch` stands for, as bare numbers such as 86. */
    const ImgMachineTest *test; /* Its own, or one that the run gives it. */
    const char *repository, *digest;
    const char *architecture; /* The image's, as a registry names it. */
    gboolean plain_http;      /* Its registry has no TLS. */
    const ImgList *command;   /* No word has a character that a shell would read. */
    const char *folder;       /* Where a user's command starts; may be NULL. */
    const ImgList *withheld;  /* The variables that such a command is not given. */
    ImgLineFunc take;         /* Gets each line that is printed there, perhaps more than once. */
    void *data;
} ImgRemoteRun;

/* Returns when the command has ended, the test's time is up or @parent stops, and leaves no pod or
 * job behind. Every failure but a cancellation is IMG_ERROR_UNAVAILABLE, or IMG_ERROR_TIMEOUT. */
gboolean img_remote_run(ImgTask *parent, const ImgRemoteRun *run, GError **error);
