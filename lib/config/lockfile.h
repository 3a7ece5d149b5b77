/* config/lockfile.h: images/catalog.lock.json. Format 1 is
 *
 *     {"version": 1, "images": {NAME: {"wants": ..., "base": PIN, "others": {REF: PIN}}}}
 *
 * An image's further platforms are NAME@linux/arm64 and so on.
 * A PIN has the members of an ImgPin that are set, with "requires" for its requirement. Format 2 is
 * written only where packages are locked. It gives each image "package_sets": {STEP: SET}, and the
 * file
 *
 *     "package_sets": {SET: {"wants": ..., "platform": ..., CALL: ["NAME VERSION DIGEST FILE"]}}
 *
 * A set may also have "sources", which only solving reads. Format 3 is written only where the base
 * is upgraded. Its calls apt-upgrade and dnf-upgrade add to a line the version that the base has.
 */
#pragma once

#include "config/packageset.h"
#include "config/pin.h"

#define IMG_LOCK_PATH "images/catalog.lock.json"

/* The pins of one image. */
typedef struct {
    char *wants; /* The question that the base answered, so that an edited entry is noticed. */
    ImgPin *base;
    ImgMap *others;   /* Its further inputs, such as micromamba: reference -> ImgPin. */
    ImgMap *packages; /* The id of a step of its recipe -> ImgPackageSet. */
    char *additions;  /* The JSON of what a person has added to it, such as a note; or NULL. */
} ImgLockEntry;

/* An entry copies its @wants, and shares its pins. */
ImgLockEntry *img_lock_entry_new(const char *wants, const ImgPin *base);

ImgLockEntry *img_lock_entry_copy(const ImgLockEntry *entry);
ImgLockEntry *img_lock_entry_with_packages(const ImgLockEntry *entry, const ImgMap *packages);
void img_lock_entry_free(ImgLockEntry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgLockEntry, img_lock_entry_free)

/* A copy of @after to take the place of @before, which may be NULL. If its images are the same, it
 * keeps what was noted of them. */
ImgLockEntry *img_lock_entry_succeed(const ImgLockEntry *before, const ImgLockEntry *after);
/* What the ids of the steps of an image's twin start with: see spec/twin.h. */
#define IMG_OF_TWIN "twin-"

/* A copy of @entry with the packages of its twin, by their own ids. NULL for NULL. */
ImgLockEntry *img_lock_entry_of_twin(const ImgLockEntry *entry);

gboolean img_lock_entry_same_images(const ImgLockEntry *a, const ImgLockEntry *b);

/* Whether the lock file would say the same of both. Either may be NULL. */
gboolean img_lock_entries_equal(const ImgLockEntry *a, const ImgLockEntry *b);

/* Of its own ImgPin: the base, then the others. @entry may be NULL. */
GPtrArray *img_lock_entry_pins(const ImgLockEntry *entry);

typedef ImgMap ImgLock; /* The id of an image, as in spec/platforms.h -> ImgLockEntry */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgLock, img_map_free)

ImgLock *img_lock_new(void);
ImgLock *img_lock_copy(const ImgLock *lock);

/* From the workspace in @folder. It is empty if there is no file. */
ImgLock *img_lock_load(const char *folder, GError **error);

/* The file's text, with sorted keys. */
char *img_lock_format(const ImgLock *lock);

/* Replaces the whole file, atomically. After long work, use config/lockmerge.h. */
gboolean img_lock_save(const ImgLock *lock, const char *folder, GError **error);
