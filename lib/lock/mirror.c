#include "lock/mirror.h"

#include "core/digest.h"
#include "core/text.h"
#include "hosts/packagestore.h"
#include "lock/solve.h"
#include "oci/ref.h"
#include "registry/registry.h"

enum { TAG_DIGITS = 12 };

typedef struct {
    ImgHosts *hosts;
    const ImgPin *pin;
} Question;

static gpointer ask_mirror(ImgTask *task, void *data, GError **error)
{
    const Question *question = data;
    g_autofree char *mirror = img_pin_mirror(question->hosts->workspace->settings, question->pin);
    if (!mirror)
        return IMG_ONCE_NO;
    g_autoptr(GError) cause = NULL;
    g_autofree char *digest = img_registry_digest(question->hosts->registry, task, mirror,
                                                  question->pin->manifest, &cause);
    if (digest)
        return IMG_ONCE_YES;
    if (img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return IMG_ONCE_NO;
    return img_pass_on_null(error, cause);
}

/* The lock says only that a copy was made. `mirror:` may have changed since, or been emptied. */
gboolean img_mirror_has(ImgHosts *hosts, ImgTask *task, const ImgPin *pin, GError **error)
{
    if (!pin->mirrored)
        return FALSE;
    g_autofree char *key = g_strjoin(" ", "mirrored", pin->ref, pin->manifest, NULL);
    return img_once(hosts->once, key, task, ask_mirror, &(Question){hosts, pin}, NULL, error) ==
           IMG_ONCE_YES;
}

/* It holds the digest too, so that a base which moves does not orphan the old one's copy. */
static char *mirror_tag(const ImgPin *pin)
{
    g_autoptr(ImgRef) ref = img_ref_parse(pin->ref, NULL);
    return g_strdup_printf("%.100s-%.*s", img_text_or(ref->tag, "pinned"), TAG_DIGITS,
                           img_digest_hex(pin->digest));
}

static void add_copy(ImgHosts *hosts, GPtrArray *pairs, ImgMap *by_repository, const ImgPin *pin)
{
    /* Asking for referrers would fail once the source is gone. */
    static const ImgSyncFilter filter = {.referrers = FALSE};
    g_autoptr(ImgRef) ref = img_ref_parse(pin->ref, NULL);
    g_autofree char *mirror = img_pin_mirror(hosts->workspace->settings, pin);
    if (!mirror)
        return;
    ImgSyncPair *pair = img_map_find(by_repository, ref->repository);
    if (!pair) {
        pair = img_sync_pair_new(img_store_in_registry(hosts->registry, ref->repository),
                                 img_store_in_registry(hosts->registry, mirror), &filter,
                                 img_map_new());
        g_ptr_array_add(pairs, pair);
        img_map_put(by_repository, ref->repository, pair);
    }
    img_map_put(pair->tags, pin->digest, mirror_tag(pin));
}

static GPtrArray *make_pairs(ImgHosts *hosts, const ImgLock *lock)
{
    GPtrArray *pairs = img_array_new(img_sync_pair_free);
    g_autoptr(ImgMap) by_repository = img_map_new_of(NULL);
    img_map_each (lock, entry) {
        g_autoptr(GPtrArray) pins = img_lock_entry_pins(entry->item);
        img_foreach (const ImgPin *, pin, pins)
            add_copy(hosts, pairs, by_repository, pin);
    }
    return pairs;
}

/* By digest: of two tags that name one image, only one is copied. */
static gboolean was_copied(const ImgSyncResult *copies, const ImgPin *pin)
{
    g_autoptr(ImgRef) ref = img_ref_parse(pin->ref, NULL);
    img_foreach (const ImgSyncedTag *, copy, copies->tags) {
        if (img_text_is(copy->from, ref->repository) && img_text_is(copy->source, pin->digest))
            return copy->action != IMG_SYNC_FAILED;
    }
    return FALSE;
}

/* A copy of @pin that says whether it is in the mirror. If that is unknown, it is unchanged. */
static ImgPin *marked(ImgHosts *hosts, ImgTask *task, const ImgSyncResult *copies,
                      const ImgPin *pin)
{
    ImgPin *copy = img_pin_copy(pin);
    g_autoptr(GError) unknown = NULL;
    if (was_copied(copies, pin))
        copy->mirrored = TRUE;
    else if (!img_mirror_has(hosts, task, pin, &unknown) && !unknown)
        copy->mirrored = FALSE;
    return copy;
}

ImgSyncResult *img_mirror_fill(ImgHosts *hosts, ImgTask *parent, ImgLock *lock)
{
    g_autoptr(GPtrArray) pairs = make_pairs(hosts, lock);
    g_autoptr(ImgTask) task = img_task_child(parent, "mirror", 0);
    img_task_say(task, IMG_EVENT_STAGE, "copy");
    ImgSyncResult *copies = img_sync_run(task, pairs, NULL, FALSE);
    img_task_say(task, IMG_EVENT_DONE, "done");

    img_map_each (lock, pair) {
        ImgLockEntry *entry = pair->item;
        g_autoptr(ImgPin) base = entry->base;
        entry->base = marked(hosts, task, copies, base);
        img_map_each (entry->others, other)
            img_map_put(entry->others, other->key, marked(hosts, task, copies, other->item));
    }
    return copies;
}

typedef struct {
    ImgHosts *hosts;
    const ImgPlanInputs *inputs;
    const char *name;
    const ImgLockEntry *entry;
    const ImgPair *set;
    gboolean fill;
} SetQuestion;

/* A set that was solved with the mirror at hand has its files there already. */
static gpointer mirror_set(ImgTask *parent, void *data, GError **error)
{
    const SetQuestion *question = data;
    ImgHosts *hosts = question->hosts;
    const ImgPackageSet *set = question->set->item;
    g_autoptr(GError) cause = NULL;
    if (!img_package_store_has(hosts, parent, set, &cause) && question->fill &&
        img_error_is(cause, IMG_ERROR_NOT_FOUND)) {
        g_clear_error(&cause);
        img_package_store_seal(hosts, parent, set, &cause);
    }
    if (question->fill && img_error_is(cause, IMG_ERROR_NOT_FOUND)) {
        g_clear_error(&cause);
        g_autoptr(ImgTask) task = img_task_child(parent, question->name, 0);
        if (img_solve_collect(hosts, task, question->inputs, question->name, question->entry,
                              question->set->key, &cause))
            img_package_store_seal(hosts, task, set, &cause);
        img_task_say(task, IMG_EVENT_DONE, "%s", cause ? "stopped" : "mirrored");
    }
    if (cause)
        return img_pass_on_null(error, cause);
    return IMG_ONCE_YES;
}

gboolean img_mirror_packages(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                             const char *name, const ImgLockEntry *entry, gboolean fill,
                             GError **error)
{
    img_map_each (entry->packages, pair) {
        g_autofree char *key =
            g_strconcat("mirrored set ", ((const ImgPackageSet *)pair->item)->hash, NULL);
        if (!img_once(hosts->once, key, task, mirror_set,
                      &(SetQuestion){hosts, inputs, name, entry, pair, fill}, NULL, error)) {
            g_prefix_error(error, "the packages of %s are not mirrored: ", pair->key);
            return FALSE;
        }
    }
    return TRUE;
}

/* A NULL @tag adds nothing. */
static void add_content(ImgMap *contents, const char *repository, const char *version,
                        const char *tag)
{
    if (!repository || !tag)
        return;
    if (!img_map_find(contents, repository))
        img_map_put(contents, repository, img_map_new());
    img_map_set(img_map_find(contents, repository), version, tag);
}

ImgMap *img_mirror_contents(const ImgSettings *settings, const ImgLock *lock)
{
    ImgMap *contents = img_map_new_of(img_map_free);

    img_map_each (lock, pair) {
        const ImgLockEntry *entry = pair->item;
        g_autoptr(GPtrArray) pins = img_lock_entry_pins(entry);
        img_foreach (const ImgPin *, pin, pins) {
            g_autofree char *repository = img_pin_mirror(settings, pin);
            g_autofree char *tag = mirror_tag(pin);
            add_content(contents, repository, pin->digest, tag);
        }
        img_map_each (entry->packages, set) {
            g_autofree char *repository = img_mirror_repository(settings, IMG_PACKAGE_STORE_NAME),
                            *tag = img_package_store_tag(set->item);
            add_content(contents, repository, tag, tag);
        }
    }
    return contents;
}
