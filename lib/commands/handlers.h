/* commands/handlers.h: the handler of each verb. It turns a command into a call of the folders
 * below, and what that returns into the result. */
#pragma once

#include "commands/call.h"
#include "config/lockfile.h"
#include "publish/syncjobs.h"

/* NULL for a verb whose work imgctl or imgd does. */
extern const ImgHandler IMG_HANDLERS[IMG_VERB_NONE];

typedef gboolean ImgHandlerFunc(const ImgCommandCall *call, GError **error);

/* query.c */
ImgHandlerFunc img_command_explain, img_command_resolve, img_command_render, img_command_ref,
    img_command_list, img_command_plan;
/* engine.c */
ImgHandlerFunc img_command_build, img_command_test, img_command_inventory, img_command_diff,
    img_command_prune, img_command_doctor;
/* catalog.c */
ImgHandlerFunc img_command_init, img_command_lock, img_command_bump, img_command_bases;
/* verify.c */
ImgHandlerFunc img_command_verify;
/* find.c */
ImgHandlerFunc img_command_find;
/* audit.c */
ImgHandlerFunc img_command_audit;
/* fits.c */
ImgHandlerFunc img_command_fits;
/* size.c */
ImgHandlerFunc img_command_size;
/* registry.c */
ImgHandlerFunc img_command_sync, img_command_rollback, img_command_gc;
/* update.c */
ImgHandlerFunc img_command_update;
/* matrix.c */
ImgHandlerFunc img_command_matrix;

/* What a `sync` asks for. It borrows from @call. */
ImgSyncRequest img_command_sync_request(const ImgCommandCall *call);

/* Does the work of `update`, and returns the entries that that would save. @broken, which may
 * be NULL, is as an ImgMemory has it, and gains the culprits. */
ImgLock *img_command_find_updates(const ImgCommandCall *call, ImgMap *broken, GError **error);
