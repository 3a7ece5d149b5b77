#include "manage/lock.h"

#include "core/text.h"
#include "manage/bases.h"
#include "manage/mirror.h"
#include "pipeline/plan.h"

static void change_free(ImgLockChange *change)
{
    g_free(change->name);
    img_pin_unref(change->base);
    g_free(change->detail);
    g_free(change->now);
    g_clear_error(&change->error);
    g_free(change);
}

static ImgLockChange *add_change(const ImgRelocked *relocked, const char *name, ImgLockState state)
{
    ImgLockChange *change = g_new(ImgLockChange, 1);
    *change = (ImgLockChange){.name = g_strdup(name), .state = state};
    g_ptr_array_add(relocked->changes, change);
    return change;
}

static const ImgPin *find_pin(const GPtrArray *pins, const char *ref)
{
    img_foreach (const ImgPin *, pin, pins) {
        if (img_text_is(pin->ref, ref))
            return pin;
    }
    return NULL;
}

static gboolean same_pins(const ImgLockEntry *a, const ImgLockEntry *b)
{
    g_autoptr(GPtrArray) first = img_lock_entry_pins(a), second = img_lock_entry_pins(b);
    img_foreach (const ImgPin *, pin, first) {
        const ImgPin *other = find_pin(second, pin->ref);
        if (!other || !img_text_is(other->digest, pin->digest))
            return FALSE;
    }
    return first->len == second->len && img_text_is(a->wants, b->wants);
}

static void set_error(ImgLockChange *change, const GError *error)
{
    g_clear_error(&change->error);
    change->error = g_error_copy(error);
}

static void check_mirror(ImgSession *session, ImgTask *task, ImgLockChange *change,
                         const ImgPin *pin)
{
    g_autoptr(GError) cause = NULL;
    if (img_mirror_has(session, task, pin, &cause))
        return;
    if (cause) {
        set_error(change, cause);
        return;
    }
    change->state = IMG_LOCK_UNMIRRORED;
    g_free(change->detail);
    change->detail = g_strdup_printf("%s is not in the mirror yet; run 'imgctl lock'", pin->ref);
}

static void check_upstream(ImgSession *session, ImgTask *task, ImgLockChange *change,
                           const ImgLockEntry *entry, ImgRelockMode mode)
{
    static const ImgLockState states[] = {[IMG_UPSTREAM_MOVED] = IMG_LOCK_MOVED,
                                          [IMG_UPSTREAM_GONE] = IMG_LOCK_GONE,
                                          [IMG_UPSTREAM_UNKNOWN] = IMG_LOCK_UNKNOWN};
    g_autoptr(GPtrArray) pins = img_lock_entry_pins(entry);
    img_foreach (const ImgPin *, pin, pins) {
        const ImgUpstream *upstream = img_upstream_ask(session, task, pin);
        if (mode == IMG_RELOCK_AND_CHECK && session->workspace->settings->mirror)
            check_mirror(session, task, change, pin);
        if (!upstream || upstream->state == IMG_UPSTREAM_CURRENT)
            continue;

        change->state = states[upstream->state];
        change->now = g_strdup(upstream->now);
        if (upstream->error)
            set_error(change, upstream->error);
        g_free(change->detail);
        change->detail =
            g_strdup_printf("%s is %s upstream%s; it stays locked until 'imgctl lock --update %s'",
                            pin->ref, img_upstream_state_name(upstream->state),
                            pin->mirrored ? ", but mirrored" : "", change->name);
        return;
    }
}

static void relock_one(ImgSession *session, ImgTask *task, const ImgRelocked *relocked,
                       const ImgPlan *plan, ImgRelockMode mode)
{
    const char *name = plan->spec->name;
    const ImgLockEntry *before = img_map_find(session->lock, name);
    ImgLockChange *change = add_change(relocked, name, IMG_LOCK_CURRENT);
    if (plan->error) {
        if (before)
            img_map_put(relocked->lock, name, img_lock_entry_copy(before));
        change->state = IMG_LOCK_REFUSED;
        change->detail = g_strdup(plan->error->message);
        set_error(change, plan->error);
        return;
    }

    gboolean stays = before && same_pins(before, plan->target.pins);
    const ImgLockEntry *after = stays ? before : plan->target.pins;
    img_map_put(relocked->lock, name, img_lock_entry_copy(after));
    change->base = img_pin_ref(after->base);
    if (stays) {
        check_upstream(session, task, change, after, mode);
    } else if (before) {
        change->state = IMG_LOCK_UPDATED;
        change->detail =
            g_strdup_printf("was %s at %.19s", before->base->ref, before->base->digest);
    } else {
        change->state = IMG_LOCK_ADDED;
    }
}

/* It borrows the entries of @lock. */
static ImgLock *without(const ImgLock *lock, const ImgList *names)
{
    g_autoptr(ImgMap) left_out = img_map_new();
    img_list_each (names, name)
        img_map_set(left_out, name, "");
    ImgLock *rest = img_map_new_of(NULL);
    img_map_each (lock, entry) {
        if (!img_map_get(left_out, entry->key))
            img_map_put(rest, entry->key, entry->item);
    }
    return rest;
}

ImgRelocked *img_relock(ImgSession *session, ImgTask *task, const ImgList *update,
                        ImgRelockMode mode)
{
    const ImgCatalog *catalog = session->workspace->catalog;
    g_autoptr(ImgLock) kept = without(session->lock, update);
    g_autoptr(GPtrArray) plans = img_plan_many(session, task, catalog->names, kept, IMG_PLAN_DRAFT);

    ImgRelocked *relocked = g_new(ImgRelocked, 1);
    *relocked = (ImgRelocked){img_lock_new(), img_array_new(change_free), NULL};
    img_foreach (const ImgPlan *, plan, plans)
        relock_one(session, task, relocked, plan, mode);
    img_map_each (session->lock, entry) {
        if (!img_catalog_has(catalog, entry->key))
            add_change(relocked, entry->key, IMG_LOCK_REMOVED);
    }
    if (mode == IMG_RELOCK_AND_MIRROR && catalog->settings->mirror)
        relocked->mirror = img_mirror_fill(session, task, relocked->lock);
    return relocked;
}

void img_relocked_free(ImgRelocked *relocked)
{
    img_map_free(relocked->lock);
    img_array_free(relocked->changes);
    g_clear_pointer(&relocked->mirror, img_sync_result_free);
    g_free(relocked);
}

gboolean img_relocked_is_current(const ImgRelocked *relocked)
{
    img_foreach (const ImgLockChange *, change, relocked->changes) {
        if (change->state != IMG_LOCK_CURRENT && change->state != IMG_LOCK_UNKNOWN &&
            change->state != IMG_LOCK_REFUSED)
            return FALSE;
    }
    return TRUE;
}
