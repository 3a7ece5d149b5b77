/* `gc`: deleting old builds from the registry. */
#include "core/text.h"
#include "core/units.h"
#include "manage/listing.h"
#include "manage/manage.h"
#include "manage/retention.h"
#include "manage/usage.h"
#include "pipeline/produce.h"
#include "registry/registry.h"

/* Each tag that is deleted pays for this many requests of looking again. So a small repository is
 * counted before every delete, and a large one often enough that the whole stays linear. */
enum { LOOKS_PER_TAG = 2, KEEP = 10, MIN_AGE_S = 14 * 86400 };

/* The work on one repository. */
typedef struct {
    const ImgRetention *policy;
    const GPtrArray *shelves;
    ImgListing *listing;
    json_t *verdicts; /* By the tags as they were last seen. */
    gsize credit;
} Collection;

static const ImgShelf *shelf_of(const Collection *collection, const json_t *build)
{
    for (guint i = 0; i < collection->shelves->len; i++) {
        const ImgShelf *shelf = collection->shelves->pdata[i];
        const char *tag = img_json_text(build, "build");
        if (g_str_has_prefix(tag, shelf->prefix) &&
            img_text_matches(IMG_SHELF_FIXED_TAG, tag + strlen(shelf->prefix)))
            return shelf;
    }
    g_assert_not_reached();
}

/* The tags by which a consumer could be given @build, which no list is trusted for. */
static gboolean ask_promoted(Collection *collection, const json_t *build, gboolean *changed,
                             GError **error)
{
    const ImgShelf *shelf = shelf_of(collection, build);
    g_auto(GStrv) parts = img_text_capture(IMG_SHELF_FIXED_TAG,
                                           img_json_text(build, "build") + strlen(shelf->prefix));
    g_autofree char *of_key = img_shelf_tag(shelf, parts[2], NULL, NULL);
    g_autofree char *latest = img_shelf_tag(shelf, "latest", NULL, NULL);
    if (json_object_get(collection->policy->in_use, parts[2]) &&
        !img_listing_ask(collection->listing, of_key, changed, error))
        return FALSE;
    return img_listing_ask(collection->listing, latest, changed, error);
}

static void judge(Collection *collection)
{
    json_decref(collection->verdicts);
    collection->verdicts =
        img_retention_judge(collection->policy, collection->shelves, collection->listing->digests,
                            collection->listing->children);
}

static gboolean look_again(Collection *collection, const json_t *build, GError **error)
{
    gboolean changed = FALSE;
    collection->credit += LOOKS_PER_TAG * json_array_size(json_object_get(build, "tags"));
    if (collection->credit >= collection->listing->cost) {
        collection->credit = 0;
        if (!img_listing_refresh(collection->listing, &changed, error))
            return FALSE;
    }
    if (!ask_promoted(collection, build, &changed, error))
        return FALSE;
    if (changed)
        judge(collection);
    return TRUE;
}

/* Where tags are deleted one by one, a build must stop looking passed before it stops looking held,
 * and stay a build to the last, so that a gc that is cut short does no harm and can be run again.
 */
static int deletion_rank(const char *tag)
{
    g_auto(GStrv) parts = img_text_capture("(?:.*-)?" IMG_SHELF_FIXED_TAG, tag);
    if (!parts)
        return 0;
    if (img_text_is(parts[0], "build"))
        return 3;
    return img_text_matches("hold|fail", parts[0]) ? 2 : 1;
}

static int compare_for_deletion(const char *a, const char *b)
{
    return deletion_rank(a) - deletion_rank(b);
}

static gboolean delete_build(Collection *collection, json_t *build, GError **error)
{
    if (!look_again(collection, build, error))
        return FALSE;
    json_t *now = img_json_find(collection->verdicts, "build", img_json_text(build, "build"));
    json_object_update(build, now);
    if (img_json_text(now, "kept")) {
        img_json_set(build, "action", "keep");
        return TRUE;
    }
    ImgListing *listing = collection->listing;
    g_autoptr(json_t) tags = img_json_sorted(json_object_get(now, "tags"), compare_for_deletion);
    if (now && !img_registry_delete(listing->registry, listing->task, listing->repository,
                                    img_json_text(now, "digest"), tags, error))
        return FALSE;
    img_listing_forget(listing, tags);
    img_json_set(build, "action", "deleted");
    return TRUE;
}

static gboolean collect(ImgSession *session, ImgTask *task, const ImgRetention *policy,
                        const GPtrArray *shelves, json_t *builds, GError **error)
{
    g_auto(ImgListing) listing =
        img_listing_start(session->registry, task, ((ImgShelf *)shelves->pdata[0])->repository);
    gboolean changed = FALSE;
    if (!img_listing_refresh(&listing, &changed, error))
        return FALSE;
    Collection collection = {policy, shelves, &listing, .credit = listing.cost};
    judge(&collection);
    g_autoptr(json_t) planned = json_deep_copy(collection.verdicts);
    json_array_extend(builds, planned);
    img_json_each (planned, build)
        img_json_set(build, "action", img_json_text(build, "kept") ? "keep" : "delete");
    gboolean going_on = TRUE;
    img_json_each (img_json_flag(session->request, "apply") ? planned : NULL, build) {
        if (going_on && !img_json_text(build, "kept"))
            going_on = delete_build(&collection, build, error);
    }
    json_decref(collection.verdicts);
    return going_on;
}

static ImgRetention read_policy(const ImgSession *session, const json_t *in_use)
{
    const json_t *settings = json_object_get(session->workspace->settings, "gc");
    const char *min_age =
        img_text_or(img_json_text(session->request, "min_age"), img_json_text(settings, "min_age"));
    json_int_t keep = img_json_int(session->request, "keep");
    return (ImgRetention){session->started, img_units_seconds(min_age, MIN_AGE_S) * G_USEC_PER_SEC,
                          keep > 0 ? keep : img_units_number(img_json_text(settings, "keep"), KEEP),
                          json_object_get(settings, "protect"), .in_use = in_use};
}

static const char *why_left_alone(const ImgUsage *usage, const char *name)
{
    return img_text_or(usage->all_unknown, img_json_text(usage->unknown, name));
}

gboolean img_command_gc(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    json_t *builds = img_json_ensure(result, "builds", json_array);
    g_autoptr(json_t) names = img_command_names(session, error), unknown = json_object();
    g_auto(ImgUsage) usage = {0};
    if (!names || !img_usage_find(session, task, &usage, error))
        return FALSE;
    if (!img_command_argument(session, 0) && json_object_size(usage.unknown) == 0 &&
        !usage.all_unknown)
        img_json_add(names, IMG_PARTS_SHELF);
    ImgRetention policy = read_policy(session, usage.in_use);
    policy.unknown = unknown;
    gboolean shared = img_json_text(session->workspace->settings, "repository") != NULL;
    g_autoptr(GPtrArray) shelves = g_ptr_array_new_with_free_func((GDestroyNotify)img_shelf_free);
    img_json_each (names, each) {
        const char *name = json_string_value(each), *why_not = why_left_alone(&usage, name);
        ImgShelf *shelf = img_shelf_new(session->workspace, name, why_not ? NULL : error);
        if (why_not) {
            g_autofree char *warning = g_strconcat(name, " is left alone: ", why_not, NULL);
            img_task_say(task, IMG_EVENT_NOTE, "%s", warning);
            img_json_add(img_json_ensure(result, "warnings", json_array), warning);
            img_json_set(unknown, name, why_not);
        }
        if (!shelf && why_not)
            continue;
        if (!shelf)
            return FALSE;
        if (!shared)
            g_ptr_array_set_size(shelves, 0);
        g_ptr_array_add(shelves, shelf);
        if (!shared && !collect(session, task, &policy, shelves, builds, error))
            return FALSE;
    }
    return !shared || shelves->len == 0 || collect(session, task, &policy, shelves, builds, error);
}
