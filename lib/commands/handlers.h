/* commands/handlers.h: the handler of each verb. It turns a command into a call of the folders
 * below, and what that returns into the result. */
#pragma once

#include "commands/command.h"
#include "config/lockfile.h"
#include "publish/syncjobs.h"

/* NULL for a verb whose work imgctl or imgd does. */
extern const ImgHandler IMG_HANDLERS[IMG_VERB_NONE];

/* query.c */
gboolean img_command_explain(const ImgCommandCall *call, GError **error);
gboolean img_command_resolve(const ImgCommandCall *call, GError **error);
gboolean img_command_render(const ImgCommandCall *call, GError **error);
gboolean img_command_ref(const ImgCommandCall *call, GError **error);
gboolean img_command_list(const ImgCommandCall *call, GError **error);
gboolean img_command_plan(const ImgCommandCall *call, GError **error);

/* engine.c */
gboolean img_command_build(const ImgCommandCall *call, GError **error);
gboolean img_command_test(const ImgCommandCall *call, GError **error);
gboolean img_command_inventory(const ImgCommandCall *call, GError **error);
gboolean img_command_diff(const ImgCommandCall *call, GError **error);
gboolean img_command_prune(const ImgCommandCall *call, GError **error);
gboolean img_command_doctor(const ImgCommandCall *call, GError **error);

/* catalog.c */
gboolean img_command_init(const ImgCommandCall *call, GError **error);
gboolean img_command_lock(const ImgCommandCall *call, GError **error);
gboolean img_command_bump(const ImgCommandCall *call, GError **error);
gboolean img_command_bases(const ImgCommandCall *call, GError **error);

/* evidence.c */
gboolean img_command_verify(const ImgCommandCall *call, GError **error);
gboolean img_command_find(const ImgCommandCall *call, GError **error);

/* size.c */
gboolean img_command_size(const ImgCommandCall *call, GError **error);

/* registry.c */
gboolean img_command_sync(const ImgCommandCall *call, GError **error);
gboolean img_command_rollback(const ImgCommandCall *call, GError **error);
gboolean img_command_gc(const ImgCommandCall *call, GError **error);

/* What a `sync` asks for. It borrows from @call. */
ImgSyncRequest img_command_sync_request(const ImgCommandCall *call);

/* update.c */
gboolean img_command_update(const ImgCommandCall *call, GError **error);

/* Does the work of `update`, and returns the entries that that would save. */
ImgLock *img_command_find_updates(const ImgCommandCall *call, GError **error);

/* matrix.c */
gboolean img_command_matrix(const ImgCommandCall *call, GError **error);
