#include "config/lockmerge.h"

#include "files/disk.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* Returns the ids of the entries that both sides have changed, and not alike. */
static ImgList *merge(ImgLock *theirs, const ImgLock *before, const ImgLock *after)
{
    ImgList *disputed = img_list_new();
    g_autoptr(ImgList) ids = img_map_keys(after);
    img_map_each (before, entry)
        img_list_add(ids, img_map_find(after, entry->key) ? NULL : entry->key);
    img_list_each (ids, id) {
        const ImgLockEntry *was = img_map_find(before, id), *ours = img_map_find(after, id);
        const ImgLockEntry *now = img_map_find(theirs, id);
        if (img_lock_entries_equal(was, ours) || img_lock_entries_equal(now, ours))
            continue;
        if (!img_lock_entries_equal(was, now))
            img_list_add(disputed, id);
        else if (ours)
            img_map_put(theirs, id, img_lock_entry_copy(ours));
        else
            img_map_remove(theirs, id);
    }
    return disputed;
}

static gboolean rewrite(const ImgLock *before, const ImgLock *after, const char *folder,
                        GError **error)
{
    g_autoptr(ImgLock) lock = img_lock_load(folder, error);
    if (!lock)
        return FALSE;
    g_autoptr(ImgList) disputed = merge(lock, before, after);
    if (!img_lock_save(lock, folder, error))
        return FALSE;
    if (disputed->len == 0)
        return TRUE;
    g_autofree char *ids = img_list_join(disputed, ", ");
    return img_fail(error, IMG_ERROR_FAILED,
                    "something else changed %s in " IMG_LOCK_PATH " meanwhile. That is kept, in "
                    "place of this run's result; run 'imgctl lock' to go on from it",
                    ids);
}

/* Runs of imgctl take turns. The file itself is replaced, so it is its folder that they lock. */
gboolean img_lock_save_changes(const ImgLock *before, const ImgLock *after, const char *folder,
                               GError **error)
{
    g_autofree char *images = g_build_filename(folder, "images", NULL);
    int turn = open(images, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (turn < 0)
        return img_disk_fail(error, "open", images);
    flock(turn, LOCK_EX); /* NFS may refuse, which is no reason to lose the result. */
    gboolean saved = rewrite(before, after, folder, error);
    close(turn);
    return saved;
}
