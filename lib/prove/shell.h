/* prove/shell.h: a shell in an image as its checks saw it, or where its build stopped. */
#pragma once

#include "engine/terminal.h"
#include "hosts/hosts.h"
#include "plan/inputs.h"

/* It borrows what it points to. All but the image may be NULL. */
typedef struct {
    const char *image;      /* A name, or any image. */
    const char *build;      /* A published build of that name. */
    const char *as;         /* The name that such an image is held to. */
    const char *check;      /* The one that `again` is to run. */
    const char *user;       /* In place of the image's. */
    const ImgList *command; /* In place of a shell. */
    gboolean online;        /* Give it the network that builds have. */
} ImgShellRequest;

typedef struct ImgShell ImgShell;

/* Finds, pulls or builds the image, and says what the shell will be in. Borrows @hosts and
 * @request. */
ImgShell *img_shell_prepare(ImgHosts *hosts, ImgTask *parent, const ImgPlanInputs *inputs,
                            const ImgShellRequest *request, GError **error);
void img_shell_free(ImgShell *shell);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgShell, img_shell_free)

/* Returns its exit code, or -1. */
int img_shell_run(const ImgShell *shell, ImgTask *task, const ImgTerminal *terminal,
                  GError **error);
