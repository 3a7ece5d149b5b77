/* `bump`: moving the catalog from one version to another. */
#include "config/lockfile.h"
#include "config/rewrite.h"
#include "manage/manage.h"

/* The images that the edit touches, each with what is then wrong with it. */
static void compare(const ImgWorkspace *before, const ImgWorkspace *after, json_t *result)
{
    json_t *images = img_json_ensure(result, "images", json_array);
    g_autoptr(json_t) old_names = img_json_keys(before->catalog->entries),
                      new_names = img_json_keys(after->catalog->entries);
    img_json_each (new_names, name) {
        const char *was = json_string_value(json_array_get(old_names, name_index));
        g_autoptr(ImgSpec) old = img_spec_new(before, was ? was : ""),
                           now = img_spec_new(after, json_string_value(name));
        if (json_equal(json_array_get(old_names, name_index), name) &&
            json_equal(old->versions, now->versions))
            continue;
        json_t *image =
            json_pack("{sO ss? sO}", "name", name, "was", was, "problems", now->problems);
        g_autoptr(GError) cause = NULL;
        if (!img_spec_accept(now, &cause))
            img_json_set_error(image, cause);
        json_array_append_new(images, image);
    }
}

/* Sets *@lock to what the lock file should now hold. */
static gboolean relock(const ImgSession *session, const ImgWorkspace *after, ImgTask *task,
                       json_t *result, json_t **lock, GError **error)
{
    g_autoptr(ImgSession) next = img_session_new(after, session->request, NULL, error);
    if (!next)
        return FALSE;
    /* A renamed image that asks the same of its base keeps it: bumping Python moves no CUDA patch.
     */
    img_json_each (json_object_get(result, "images"), image) {
        if (img_json_text(image, "was"))
            json_object_set(next->lock, img_json_text(image, "name"),
                            json_object_get(session->lock, img_json_text(image, "was")));
    }
    g_autoptr(json_t) outcome = json_object();
    *lock =
        img_manage_relock(next, task, NULL, img_json_flag(session->request, "dry_run"), outcome);
    img_json_each (json_object_get(result, "images"), image) {
        json_t *locked =
            img_json_find(json_object_get(outcome, "images"), "name", img_json_text(image, "name"));
        if (img_json_int(locked, "status") >= IMG_STATUS_UNAVAILABLE)
            return img_fail(error, IMG_ERROR_UNAVAILABLE, "nothing was changed: %s",
                            img_json_text(locked, "error"));
        if (img_json_is(locked, "state", "refused")) {
            json_object_update_missing(image, json_object_get(locked, "error") ? locked : NULL);
            json_object_del(*lock, img_json_text(image, "name"));
        }
        json_object_set(image, "base", json_object_get(locked, "ref"));
    }
    return img_task_check(task, error);
}

gboolean img_command_bump(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    const ImgWorkspace *workspace = session->workspace;
    if (!workspace->home)
        return img_fail(error, IMG_ERROR_INVALID,
                        "there is no workspace here; start one with 'imgctl init'");
    g_autofree char *path = g_build_filename(workspace->home, IMG_CATALOG_PATH, NULL), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return FALSE;
    g_autofree char *edited = img_rewrite_catalog(
        workspace, text, img_command_argument(session, 0), img_command_argument(session, 1),
        img_command_argument(session, 2), img_json_ensure(result, "edits", json_array), error);
    if (!edited)
        return FALSE;
    g_autoptr(ImgWorkspace) after = img_workspace_open_edited(workspace->home, edited, error);
    if (!after) {
        g_prefix_error(error, "nothing was changed, since the result would be wrong: ");
        return FALSE;
    }
    compare(workspace, after, result);
    g_autoptr(json_t) lock = NULL;
    if (json_object_size(session->lock) > 0 && !relock(session, after, task, result, &lock, error))
        return FALSE;
    img_command_combine(result, json_object_get(result, "images"));
    if (img_json_flag(session->request, "dry_run"))
        return TRUE;
    gboolean written = img_disk_write(path, edited, -1, error) &&
                       (!lock || img_lockfile_save(workspace, lock, error));
    json_object_set_new(result, "written", json_boolean(written));
    return written;
}
