#include "lock/bump.h"

#include "config/lockmerge.h"
#include "core/text.h"
#include "lock/lock.h"
#include "spec/platforms.h"

/* Returns what the lock file should now hold. */
static ImgLock *relock(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                       const ImgWorkspace *after, gboolean dry_run, const GPtrArray *images,
                       GError **error)
{
    g_autoptr(ImgLock) lock = img_lock_copy(inputs->lock);
    /* A renamed image that asks the same of its base keeps it: a new Python moves no CUDA patch. */
    g_autoptr(ImgMap) by_name = img_map_new_of(NULL), by_earlier = img_map_new_of(NULL);
    img_foreach (ImgBumpedImage *, image, images) {
        img_map_put(by_name, image->name, image);
        img_map_put(by_earlier, img_text_or(image->was, ""), image);
    }
    img_map_each (inputs->lock, earlier) {
        g_autofree char *was = img_platforms_name_of(earlier->key);
        const ImgBumpedImage *image = img_map_find(by_earlier, was);
        g_autofree char *id =
            image ? g_strconcat(image->name, earlier->key + strlen(was), NULL) : NULL;
        if (id)
            img_map_put(lock, id, img_lock_entry_copy(earlier->item));
    }

    g_autoptr(ImgHosts) next = img_hosts_new(after, &hosts->options);
    ImgPlanInputs bumped = {after, inputs->run, .lock = lock};
    g_autoptr(ImgRelocked) relocked =
        img_relock(next, task, &bumped, NULL, dry_run ? IMG_RELOCK_ONLY : IMG_RELOCK_AND_MIRROR);
    img_foreach (const ImgLockChange *, change, relocked->changes) {
        ImgBumpedImage *image = img_map_find(by_name, change->name);
        if (!image || change->state == IMG_LOCK_REMOVED)
            continue;
        if (img_error_status(change->error) >= IMG_STATUS_UNAVAILABLE)
            return img_fail_null(error, IMG_ERROR_UNAVAILABLE, "nothing was changed: %s",
                                 change->error->message);
        if (change->state == IMG_LOCK_REFUSED) {
            img_error_keep_first(&image->lock_error, g_error_copy(change->error));
            img_map_remove(relocked->lock, change->id);
        } else if (!image->base) {
            image->base = g_strdup(change->base->ref);
        }
    }
    if (!img_task_check(task, error))
        return NULL;
    return g_steal_pointer(&relocked->lock);
}

gboolean img_bump(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                  const ImgDraft *draft, gboolean dry_run, gboolean *is_written, GError **error)
{
    const ImgWorkspace *workspace = inputs->workspace;
    g_autoptr(ImgLock) lock = NULL;
    if (img_map_size(inputs->lock) > 0) {
        lock = relock(hosts, task, inputs, draft->workspace, dry_run, draft->images, error);
        if (!lock)
            return FALSE;
    }
    if (dry_run)
        return TRUE;

    g_autofree char *path = g_build_filename(workspace->home, IMG_CATALOG_PATH, NULL);
    g_autofree char *text_now = NULL;
    if (!g_file_get_contents(path, &text_now, NULL, error))
        return FALSE;
    if (!img_text_is(draft->before, text_now))
        return img_fail(error, IMG_ERROR_FAILED,
                        "something else changed " IMG_CATALOG_PATH
                        " meanwhile, so nothing was written; run it again");
    if (!img_disk_write(path, draft->after, -1, error))
        return FALSE;
    *is_written = TRUE;
    if (!lock)
        return TRUE;
    return img_lock_save_changes(inputs->lock, lock, workspace->home, error);
}
