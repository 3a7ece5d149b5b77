/* config/lockfile.h: images/catalog.lock.json, format 1:
 *
 *     {"version": 1, "images": {NAME: {"wants": ..., "base": PIN, "others": {REF: PIN}}}}
 *
 * A PIN has the members of an ImgPin that are set, with "requires" for its requirement. */
#pragma once

#include "config/pin.h"

#define IMG_LOCK_PATH "images/catalog.lock.json"

/* The pins of one image. */
typedef struct {
    char *wants; /* The question that the base answered, so that an edited entry is noticed. */
    ImgPin *base;
    ImgMap *others;  /* Its further inputs, such as micromamba: reference -> ImgPin. */
    char *additions; /* The JSON of what a person has added to it, such as a note; or NULL. */
} ImgLockEntry;

/* These copy @wants, and share the pins. */
ImgLockEntry *img_lock_entry_new(const char *wants, const ImgPin *base);
ImgLockEntry *img_lock_entry_copy(const ImgLockEntry *entry);
void img_lock_entry_free(ImgLockEntry *entry);

/* Of its own ImgPin: the base, then the others. @entry may be NULL. The caller owns the array. */
GPtrArray *img_lock_entry_pins(const ImgLockEntry *entry);

typedef ImgMap ImgLock; /* name -> ImgLockEntry */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgLock, img_map_free)

ImgLock *img_lock_new(void);

/* From the workspace in @folder. It is empty if there is no file. */
ImgLock *img_lock_load(const char *folder, GError **error);

/* Writes it atomically, with sorted keys. */
gboolean img_lock_save(const ImgLock *lock, const char *folder, GError **error);
