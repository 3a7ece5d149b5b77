#include "lock/bump.h"

#include "config/leftovers.h"
#include "config/lockmerge.h"
#include "core/text.h"
#include "lock/lock.h"
#include "spec/platforms.h"

static void image_free(ImgBumpedImage *image)
{
    g_free(image->name);
    g_free(image->was);
    img_array_free(image->problems);
    g_clear_error(&image->error);
    g_free(image->base);
    g_clear_error(&image->lock_error);
    g_free(image);
}

void img_bump_clear(ImgBump *bump)
{
    img_array_free(bump->edits);
    img_array_free(bump->images);
}

static void warn_of_leftovers(const ImgWorkspace *after, const ImgSpec *spec,
                              const ImgBumpRequest *request, GPtrArray *problems)
{
    const char *component = img_rewrite_component(after, request->field);
    g_autoptr(ImgList) leftovers =
        img_leftovers_find(after, spec->name, component, request->from, request->to);
    img_list_each (leftovers, leftover)
        img_problems_add(problems, spec->entry, IMG_PROBLEM_WARNING, "old-version",
                         "this seems to be for %s %s, and stays until you change it: %s", component,
                         request->from, leftover);
}

static GPtrArray *find_touched(const ImgWorkspace *before, const ImgWorkspace *after,
                               const ImgBumpRequest *request)
{
    GPtrArray *images = img_array_new(image_free);
    img_list_each (after->catalog->names, name) {
        const char *was = img_at(before->catalog->names, name_index);
        g_autoptr(ImgSpec) old = img_spec_new(before, was ? was : ""),
                           now = img_spec_new(after, name);
        if (img_text_is(was, name) && img_map_equal(old->versions, now->versions))
            continue;
        ImgBumpedImage *image = img_new(ImgBumpedImage, g_strdup(name), g_strdup(was),
                                        .problems = img_problems_copy(now->problems));
        warn_of_leftovers(after, now, request, image->problems);
        img_spec_accept(now, &image->error);
        g_ptr_array_add(images, image);
    }
    return images;
}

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
                  const ImgBumpRequest *request, ImgBump *bump, GError **error)
{
    const ImgWorkspace *workspace = inputs->workspace;
    if (!workspace->home)
        return img_fail(error, IMG_ERROR_INVALID,
                        "there is no workspace here; start one with 'imgctl init'");
    g_autofree char *path = g_build_filename(workspace->home, IMG_CATALOG_PATH, NULL), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return FALSE;
    bump->edits = img_array_new(img_edit_free);
    g_autofree char *edited = img_rewrite_catalog(workspace, text, request->field, request->from,
                                                  request->to, bump->edits, error);
    if (!edited)
        return FALSE;
    g_autoptr(ImgWorkspace) after = img_workspace_open_edited(workspace->home, edited, error);
    if (!after) {
        g_prefix_error(error, "nothing was changed, since the result would be wrong: ");
        return FALSE;
    }

    bump->images = find_touched(workspace, after, request);
    g_autoptr(ImgLock) lock = NULL;
    if (img_map_size(inputs->lock) > 0) {
        lock = relock(hosts, task, inputs, after, request->dry_run, bump->images, error);
        if (!lock)
            return FALSE;
    }
    if (request->dry_run)
        return TRUE;

    g_autofree char *text_now = NULL;
    if (!g_file_get_contents(path, &text_now, NULL, error))
        return FALSE;
    if (!img_text_is(text, text_now))
        return img_fail(error, IMG_ERROR_FAILED,
                        "something else changed " IMG_CATALOG_PATH
                        " meanwhile, so nothing was written; run it again");
    if (!img_disk_write(path, edited, -1, error))
        return FALSE;
    bump->is_written = TRUE;
    if (!lock)
        return TRUE;
    return img_lock_save_changes(inputs->lock, lock, workspace->home, error);
}
