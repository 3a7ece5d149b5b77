/* commands/call.h: carrying out a command. Its result is what --json prints and the API returns. */
#pragma once

#include "commands/command.h"
#include "core/json.h"
#include "hosts/hosts.h"
#include "plan/inputs.h"

/* Where a command runs. Each may be NULL. */
typedef struct {
    const char *home;              /* The workspace's folder. */
    const char *copy;              /* A copy to read in place of the folder. */
    const ImgWorkspace *workspace; /* One that is open already, to take instead. */
    const ImgShared *shared;
} ImgSite;

/* What a handler is given. It fills the result, also with what is known at a failure. */
struct ImgCommandCall {
    const ImgCommand *command;
    ImgTask *task;
    json_t *result;
    ImgHosts *hosts;
    ImgPlanInputs inputs;

    /* Private: what the inputs borrow. */
    ImgWorkspace *opened;
    ImgLock *lock;
    GPtrArray *platforms;
};

/* Opens the workspace and its lock. Borrows @command, @task and what @site points to. */
ImgCommandCall *img_call_new(const ImgCommand *command, const ImgSite *site, ImgTask *task,
                             GError **error);
void img_call_free(ImgCommandCall *call);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgCommandCall, img_call_free)

/* The names that its arguments select. */
ImgList *img_call_names(const ImgCommandCall *call, GError **error);

/* Always returns a result. That has a "status", and an "error" if the command as a whole failed. */
json_t *img_call_run(ImgHandler handler, const ImgCommand *command, const ImgSite *site,
                     ImgTask *task);
