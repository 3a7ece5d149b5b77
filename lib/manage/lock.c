/* `lock`: keeping images/catalog.lock.json, and the mirror of what it names. */
#include "config/lockfile.h"
#include "core/digest.h"
#include "core/text.h"
#include "manage/manage.h"
#include "oci/ref.h"
#include "pipeline/plan.h"
#include "registry/registry.h"
#include "sync/sync.h"

enum { MIRROR_TAG_DIGITS = 12 };

json_t *img_manage_pins(const json_t *record)
{
    json_t *pins = json_array();
    json_array_append(pins, json_object_get(record, "base"));
    img_json_each_member (json_object_get(record, "others"), reference, pin)
        json_array_append(pins, pin);
    return pins;
}

/* The tag holds the digest too, so that a base which moves does not orphan the copy of the old one.
 */
static char *mirror_tag(const json_t *pin)
{
    g_autoptr(ImgRef) ref = img_ref_parse(img_json_text(pin, "ref"), NULL);
    return g_strdup_printf("%.100s-%.*s", img_text_or(ref->tag, "pinned"), MIRROR_TAG_DIGITS,
                           img_digest_hex(img_json_text(pin, "digest")));
}

static GPtrArray *mirror_pairs(ImgSession *session, const json_t *pins)
{
    g_autoptr(json_t) by_repository = json_object(), job = json_object();
    GPtrArray *pairs = g_ptr_array_new_with_free_func((GDestroyNotify)img_sync_pair_free);
    img_json_each (pins, pin) {
        g_autoptr(ImgRef) ref = img_ref_parse(img_json_text(pin, "ref"), NULL);
        g_autofree char *mirror = img_pin_mirror(session->workspace, pin), *tag = mirror_tag(pin);
        if (!mirror)
            continue;
        if (!json_object_get(by_repository, ref->repository))
            g_ptr_array_add(
                pairs, img_sync_pair_new(img_store_in_registry(session->registry, ref->repository),
                                         img_store_in_registry(session->registry, mirror), job,
                                         json_incref(img_json_ensure(by_repository, ref->repository,
                                                                     json_object))));
        img_json_set(json_object_get(by_repository, ref->repository), img_json_text(pin, "digest"),
                     tag);
    }
    img_json_set(job, "referrers",
                 "false"); /* Asking for them would fail once the source is gone. */
    return pairs;
}

/* By digest: of two tags that name one image, only one is copied. */
static gboolean was_copied(const json_t *copies, const json_t *pin)
{
    g_autoptr(ImgRef) ref = img_ref_parse(img_json_text(pin, "ref"), NULL);
    img_json_each (json_object_get(copies, "tags"), copy) {
        if (img_json_is(copy, "from", ref->repository) &&
            img_json_is(copy, "source", img_json_text(pin, "digest")))
            return !img_json_is(copy, "action", "failed");
    }
    return FALSE;
}

typedef struct {
    ImgSession *session;
    const json_t *pin;
} MirrorQuestion;

static gpointer ask_mirror(ImgTask *task, void *data, GError **error)
{
    const MirrorQuestion *question = data;
    g_autofree char *mirror = img_pin_mirror(question->session->workspace, question->pin);
    if (!mirror)
        return json_false();
    g_autoptr(GError) cause = NULL;
    g_autofree char *digest = img_registry_digest(question->session->registry, task, mirror,
                                                  img_json_text(question->pin, "manifest"), &cause);
    if (digest || img_error_is(cause, IMG_ERROR_NOT_FOUND))
        return json_boolean(digest != NULL);
    return img_pass_on_null(error, cause);
}

/* The lock says only that a copy was made. `mirror:` may have changed since, or been emptied. */
static gboolean is_in_mirror(ImgSession *session, ImgTask *task, const json_t *pin, GError **error)
{
    if (!img_json_flag(pin, "mirrored"))
        return FALSE;
    g_autofree char *key =
        g_strjoin(" ", "mirrored", img_json_text(pin, "ref"), img_json_text(pin, "manifest"), NULL);
    return json_is_true((json_t *)img_once(session->once, key, task, ask_mirror,
                                           &(MirrorQuestion){session, pin},
                                           (GDestroyNotify)json_decref, error));
}

/* Marks each pin that is safely in the mirror. */
static void fill_mirror(ImgSession *session, ImgTask *parent, json_t *lock, json_t *result)
{
    g_autoptr(json_t) pins = json_array();
    img_json_each_member (lock, name, record) {
        g_autoptr(json_t) own = img_manage_pins(record);
        json_array_extend(pins, own);
    }
    g_autoptr(GPtrArray) pairs = mirror_pairs(session, pins);
    g_autoptr(ImgTask) task = img_task_child(parent, "mirror", 0);
    json_t *copies = img_json_ensure(result, "mirror", json_object);
    img_task_say(task, IMG_EVENT_STAGE, "copy");
    img_sync_run(task, pairs, NULL, FALSE, copies);
    img_task_say(task, IMG_EVENT_DONE, "done");
    img_json_each (pins, pin) {
        g_autoptr(GError) unknown = NULL;
        if (was_copied(copies, pin))
            json_object_set_new(pin, "mirrored", json_true());
        else if (!is_in_mirror(session, task, pin, &unknown) && !unknown)
            json_object_del(pin, "mirrored");
    }
    g_autoptr(json_t) one = json_pack("[O]", copies);
    img_command_combine(result, one);
}

static gboolean same_pins(const json_t *a, const json_t *b)
{
    g_autoptr(json_t) first = img_manage_pins(a), second = img_manage_pins(b);
    img_json_each (first, pin) {
        const json_t *other = img_json_find(second, "ref", img_json_text(pin, "ref"));
        if (!img_json_is(other, "digest", img_json_text(pin, "digest")))
            return FALSE;
    }
    return json_array_size(first) == json_array_size(second) &&
           img_json_is(a, "wants", img_json_text(b, "wants"));
}

static void check_mirror(ImgSession *session, ImgTask *task, json_t *item, const json_t *pin)
{
    g_autoptr(GError) cause = NULL;
    if (is_in_mirror(session, task, pin, &cause))
        return;
    if (cause) {
        img_json_set_error(item, cause);
        return;
    }
    img_json_set(item, "state", "unmirrored");
    img_json_setf(item, "detail", "%s is not in the mirror yet; run 'imgctl lock'",
                  img_json_text(pin, "ref"));
}

static void describe_change(ImgSession *session, ImgTask *task, json_t *item, const json_t *before,
                            const json_t *after)
{
    img_json_set(item, "ref", img_json_text(after, "base", "ref"));
    img_json_set(item, "digest", img_json_text(after, "base", "digest"));
    if (!before || !same_pins(before, after)) {
        img_json_set(item, "state", before ? "updated" : "added");
        if (before)
            img_json_setf(item, "detail", "was %s at %.19s", img_json_text(before, "base", "ref"),
                          img_json_text(before, "base", "digest"));
        return;
    }
    img_json_set(item, "state", "current");
    g_autoptr(json_t) pins = img_manage_pins(after);
    img_json_each (pins, pin) {
        const json_t *upstream = img_manage_upstream(session, task, pin);
        if (img_json_flag(session->request, "check") &&
            img_json_text(session->workspace->settings, "mirror"))
            check_mirror(session, task, item, pin);
        if (img_json_is(upstream, "state", "current"))
            continue;
        json_object_update(item, (json_t *)upstream);
        img_json_setf(
            item, "detail", "%s is %s upstream%s; it stays locked until 'imgctl lock --update %s'",
            img_json_text(pin, "ref"), img_json_text(upstream, "state"),
            img_json_flag(pin, "mirrored") ? ", but mirrored" : "", img_json_text(item, "name"));
        return;
    }
}

json_t *img_manage_relock(ImgSession *session, ImgTask *task, const json_t *update,
                          gboolean dry_run, json_t *result)
{
    g_autoptr(json_t) kept = json_copy(session->lock),
                      names = img_json_keys(session->workspace->catalog->entries);
    img_json_each (update, name)
        json_object_del(kept, json_string_value(name));
    g_autoptr(GPtrArray) plans = img_plan_many(session, task, names, kept, IMG_PLAN_RECIPE);
    json_t *lock = json_object(), *items = img_json_ensure(result, "images", json_array);
    for (guint i = 0; i < plans->len; i++) {
        const ImgPlan *plan = plans->pdata[i];
        json_t *before = json_object_get(session->lock, plan->spec->name),
               *item = json_pack("{ss}", "name", plan->spec->name);
        json_array_append_new(items, item);
        gboolean unchanged = plan->error || (before && same_pins(before, plan->record));
        json_object_set_new(lock, plan->spec->name,
                            json_deep_copy(unchanged ? before : plan->record));
        if (plan->error) {
            img_json_set(item, "state", "refused");
            img_json_set(item, "detail", plan->error->message);
            img_json_set_error(item, plan->error);
        } else {
            describe_change(session, task, item, before, json_object_get(lock, plan->spec->name));
        }
    }
    img_json_each_member (session->lock, name, record) {
        if (!json_object_get(session->workspace->catalog->entries, name))
            json_array_append_new(items, json_pack("{ss ss}", "name", name, "state", "removed"));
    }
    img_command_combine(result, items);
    if (!dry_run && img_json_text(session->workspace->settings, "mirror"))
        fill_mirror(session, task, lock, result);
    return lock;
}

gboolean img_command_lock(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    gboolean checking = img_json_flag(session->request, "check"),
             updating = img_json_flag(session->request, "update");
    if (!session->workspace->home)
        return img_fail(
            error, IMG_ERROR_INVALID,
            "there is no workspace here to keep a lock in; start one with 'imgctl init'");
    if (img_command_argument(session, 0) && !updating)
        return img_fail(error, IMG_ERROR_INVALID, "a pattern goes with --update");
    g_autoptr(json_t) update = updating ? img_command_names(session, error) : json_array();
    img_json_each (update, name) {
        if (!json_object_get(session->workspace->catalog->entries, json_string_value(name)))
            return img_fail(error, IMG_ERROR_INVALID, "'%s' is not in the catalog",
                            json_string_value(name));
    }
    g_autoptr(json_t) lock =
        update ? img_manage_relock(session, task, update, checking, result) : NULL;
    if (!lock || !img_task_check(task, error))
        return FALSE;
    if (!checking)
        return img_lockfile_save(session->workspace, lock, error);
    img_json_each (json_object_get(result, "images"), item) {
        if (img_text_matches("added|updated|removed|moved|gone|unmirrored",
                             img_json_text(item, "state")))
            return img_fail(error, IMG_ERROR_FAILED, "the lock is not current");
    }
    return TRUE;
}
