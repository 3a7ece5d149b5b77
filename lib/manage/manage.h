/* manage/manage.h: the commands that look after a catalog and its registries. See
 * pipeline/command.h for their form. */
#pragma once

#include "pipeline/command.h"

gboolean img_command_lock(ImgSession *session, ImgTask *task, json_t *result, GError **error);
gboolean img_command_bases(ImgSession *session, ImgTask *task, json_t *result, GError **error);
gboolean img_command_bump(ImgSession *session, ImgTask *task, json_t *result, GError **error);
gboolean img_command_matrix(ImgSession *session, ImgTask *task, json_t *result, GError **error);
gboolean img_command_prune(ImgSession *session, ImgTask *task, json_t *result, GError **error);
gboolean img_command_sync(ImgSession *session, ImgTask *parent, json_t *result, GError **error);
gboolean img_command_gc(ImgSession *session, ImgTask *task, json_t *result, GError **error);
gboolean img_command_rollback(ImgSession *session, ImgTask *task, json_t *result, GError **error);

/* Sets "holds": [{name, held}], for each image of the catalog whose `latest` a rollback has moved.
 */
gboolean img_manage_holds(ImgSession *session, ImgTask *task, json_t *result, GError **error);

/* Takes the request of `sync`, and only sets "sources": see img_sync_sources(). */
gboolean img_manage_sync_sources(ImgSession *session, ImgTask *task, json_t *result,
                                 GError **error);

/* Starts a workspace in @folder. @names_file and @registry may be NULL. */
gboolean img_manage_init(const char *folder, const char *names_file, const char *registry,
                         json_t *result, GError **error);

/* The lock file's images as they should be for the session's catalog: what is locked stays, except
 * for the names in @update. Describes each in @result's "images". Writes nothing but the mirror. */
json_t *img_manage_relock(ImgSession *session, ImgTask *task, const json_t *update,
                          gboolean dry_run, json_t *result);

/* {state: current|moved|gone|unknown, now, error}: what a pin's tag is upstream. Borrowed. */
const json_t *img_manage_upstream(ImgSession *session, ImgTask *task, const json_t *pin);

/* The pins of a lock record: its base, then the others. The caller owns the array. */
json_t *img_manage_pins(const json_t *record);

/* A sync job's name: its own, else its number from 1. The caller frees it. */
char *img_manage_job_name(const json_t *job, gsize index);
