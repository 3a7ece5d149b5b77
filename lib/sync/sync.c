#include "sync/sync.h"

#include "core/digest.h"
#include "core/text.h"
#include "oci/ref.h"
#include "sync/copy.h"
#include "sync/filter.h"
#include "task/parallel.h"

/* Cosign's tags, and the list of referrers. */
#define ATTACHED "sha256-([0-9a-f]{64})(?:\\.\\w+)?"

enum { THREADS = 64 };

/* What one end's listing showed. */
typedef struct {
    ImgTask *task;
    ImgStore *store;
    gboolean wanted;
    json_t *tags; /* A set; NULL if it is not known. */
    GError *error;
} Listing;

typedef struct {
    ImgCopier *copier;
    ImgTask *task;
    const ImgSyncPair *pair;
    const json_t *target_tags;
    const json_t
        *attached; /* hex digest -> its tags in the source that are not being copied anyway. */
    gboolean dry_run;
    json_t *result;
} Item;

ImgSyncPair *img_sync_pair_new(ImgStore *from, ImgStore *to, json_t *job, json_t *tags)
{
    ImgSyncPair *pair = g_new(ImgSyncPair, 1);
    *pair = (ImgSyncPair){from, to, json_incref(job), tags};
    return pair;
}

void img_sync_pair_free(ImgSyncPair *pair)
{
    img_store_free(pair->from);
    img_store_free(pair->to);
    json_decref(pair->job);
    json_decref(pair->tags);
    g_free(pair);
}

static gboolean wants_referrers(const ImgSyncPair *pair)
{
    return !img_json_is(pair->job, "referrers", "false");
}

static void list_tags(gsize index, void *data)
{
    Listing *listing = (Listing *)data + index;
    g_autoptr(json_t) tags =
        listing->wanted ? listing->store->type->tags(listing->store, listing->task, &listing->error)
                        : NULL;
    listing->tags = tags ? json_object() : NULL;
    listing->store->untagged = tags && json_array_size(tags) == 0;
    img_json_each (tags, tag)
        json_object_set(listing->tags, json_string_value(tag), tag);
}

/* The target's digest for @tag, or "" if it has none. Artifactory says that with a 403. */
static char *target_digest(const Item *item, const char *tag, GError **error)
{
    if (item->target_tags && !json_object_get(item->target_tags, tag))
        return g_strdup("");
    g_autoptr(GError) cause = NULL;
    char *digest = img_copier_digest(item->copier, item->pair->to, tag, &cause);
    if (digest || img_error_is(cause, IMG_ERROR_NOT_FOUND) || img_error_is(cause, IMG_ERROR_DENIED))
        return digest ? digest : g_strdup("");
    return img_pass_on_null(error, cause);
}

/* Returns "unchanged", "copied", "pending" or "skipped", and adds the digests under the tag to
 * @seen. */
static const char *sync_tag(const Item *item, const char *version, const char *tag, json_t *seen,
                            GError **error)
{
    const ImgSyncPair *pair = item->pair;
    const json_t *platforms =
        img_text_matches(ATTACHED, tag) ? NULL : json_object_get(pair->job, "platforms");
    gboolean filtered = json_array_size(platforms) > 0;
    g_autofree char *there = target_digest(item, tag, error);
    if (!there)
        return NULL;
    g_autofree char *here = NULL;
    if (*there || item->dry_run) {
        here = img_digest_is_valid(version)
                   ? g_strdup(version)
                   : img_copier_digest(item->copier, pair->from, version, error);
        if (!here)
            return NULL;
        /* Only its manifest can tell whether a signature belongs to an image in an index. */
        gboolean may_be_signed =
            seen && wants_referrers(pair) && json_object_size(item->attached) > 0;
        if (!filtered && !may_be_signed && (img_text_is(here, there) || item->dry_run)) {
            img_json_add(seen, here);
            return img_text_is(here, there) ? "unchanged" : "pending";
        }
    }
    g_autoptr(ImgManifest) whole =
        img_copier_manifest(item->copier, pair->from, img_text_or(here, version), error);
    if (!whole)
        return NULL;
    g_autoptr(ImgManifest) reduced = filtered && img_manifest_children(whole)
                                         ? img_filter_platforms(whole, platforms, NULL)
                                         : NULL;
    if (filtered && img_manifest_children(whole) && !reduced)
        return "skipped";
    const ImgManifest *manifest = reduced ? reduced : whole;
    img_json_add(seen, manifest->digest);
    img_json_each (img_manifest_children(manifest), child) {
        if (!img_descriptor_is_blob(child))
            json_array_append(seen, json_object_get(child, "digest"));
    }
    if (img_text_is(manifest->digest, there) || item->dry_run)
        return img_text_is(manifest->digest, there) ? "unchanged" : "pending";
    return img_copier_copy(item->copier, pair->from, pair->to, manifest, tag, error) ? "copied"
                                                                                     : NULL;
}

/* Returns how many signatures, attestations and the like the target lacked, or -1. */
static int sync_attached(const Item *item, const json_t *digests, GError **error)
{
    int lacking = 0;
    img_json_each (digests, digest) {
        int referrers = img_copier_copy_referrers(item->copier, item->pair->from, item->pair->to,
                                                  json_string_value(digest), item->dry_run, error);
        if (referrers < 0)
            return -1;
        lacking += referrers;
        img_json_each (json_object_get(item->attached, img_digest_hex(json_string_value(digest))),
                       tag) {
            const char *fate =
                sync_tag(item, json_string_value(tag), json_string_value(tag), NULL, error);
            if (!fate)
                return -1;
            lacking += !img_text_is(fate, "unchanged");
        }
    }
    return lacking;
}

static void sync_item(gsize index, void *data)
{
    const Item *item = (Item *)data + index;
    const char *tag = img_json_text(item->result, "tag");
    g_autoptr(json_t) seen = json_array();
    g_autoptr(GError) cause = NULL;
    const char *fate = sync_tag(item, img_json_text(item->result, "source"), tag, seen, &cause);
    int attached = fate && wants_referrers(item->pair) ? sync_attached(item, seen, &cause) : 0;
    if (attached > 0)
        fate = item->dry_run ? "pending" : "copied";
    img_json_set(item->result, "action", cause ? "failed" : fate);
    json_object_set(item->result, "digest", json_array_get(seen, 0));
    if (cause)
        img_json_set_error(item->result, cause);
    if (cause || img_text_is(fate, "copied"))
        img_task_say(item->task, IMG_EVENT_STEP, "%s:%s %s", item->pair->to->name, tag,
                     cause ? "failed" : fate);
}

/* {source: target tag}. A listing is needed only where no tags were named. */
static json_t *choose_tags(const ImgSyncPair *pair, Listing *source, Listing *target,
                           GError **error)
{
    if (target->error && !img_error_is(target->error, IMG_ERROR_DENIED))
        return img_pass_on_null(error, target->error);
    if (pair->tags)
        return img_error_is(source->error, IMG_ERROR_UNAVAILABLE)
                   ? img_pass_on_null(error, source->error)
                   : json_incref(pair->tags);
    if (source->error)
        return img_pass_on_null(error, source->error);
    if (json_object_size(source->tags) == 0)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s has no tags, or does not exist",
                             pair->from->name);
    g_autoptr(json_t) all = img_json_keys(source->tags),
                      taken = img_filter_tags(all, pair->job, error);
    g_autoptr(json_t) sorted = img_json_sorted(taken, strcmp);
    json_t *chosen = taken ? json_object() : NULL;
    img_json_each (sorted, tag) {
        if (wants_referrers(pair) || !img_text_matches(ATTACHED, json_string_value(tag)))
            json_object_set(chosen, json_string_value(tag), tag);
    }
    return chosen;
}

static json_t *find_attached(const json_t *source_tags, const json_t *chosen)
{
    json_t *attached = json_object();
    img_json_each_member (source_tags, name, tag) {
        g_auto(GStrv) subject =
            json_object_get(chosen, name) ? NULL : img_text_capture(ATTACHED, name);
        if (subject)
            json_array_append(img_json_ensure(attached, subject[0], json_array), tag);
    }
    return attached;
}

static json_t *add_result(json_t *results, const ImgSyncPair *pair, const char *source,
                          const char *tag)
{
    json_t *result = json_pack("{so so ss? ss?}", "from", img_json_string(pair->from->name), "to",
                               img_json_string(pair->to->name), "source", source, "tag", tag);
    json_array_append_new(results, result);
    return result;
}

/* Failures are the copy's (1), unless nothing at all worked because a registry cannot be used (3).
 */
static void sum_up(json_t *result, const json_t *tags)
{
    json_object_update_new(result, json_pack("{si si si si si}", "copied", 0, "unchanged", 0,
                                             "failed", 0, "skipped", 0, "pending", 0));
    ImgStatus status = IMG_STATUS_OK;
    img_json_each (tags, tag) {
        const char *action = img_json_text(tag, "action");
        json_object_set_new(result, action, json_integer(img_json_int(result, action) + 1));
        ImgStatus own = (ImgStatus)img_json_int(tag, "status");
        status = img_status_combine(
            status, own == IMG_STATUS_WRONG && img_json_text(tag, "tag") ? IMG_STATUS_FAILED : own);
    }
    if (status == IMG_STATUS_UNAVAILABLE &&
        img_json_int(result, "failed") < (json_int_t)json_array_size(tags))
        status = IMG_STATUS_FAILED;
    json_object_set_new(result, "status", json_integer(status));
}

void img_sync_run(ImgTask *task, const GPtrArray *pairs, const GPtrArray *left_out,
                  gboolean dry_run, json_t *result)
{
    gsize ends = 2 * (gsize)pairs->len;
    g_autofree Listing *listings = g_new(Listing, ends);
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    guint threads = THREADS;
    for (gsize i = 0; i < pairs->len; i++) {
        const ImgSyncPair *pair = pairs->pdata[i];
        listings[2 * i] =
            (Listing){task, pair->from, .wanted = !pair->tags || wants_referrers(pair)};
        listings[2 * i + 1] = (Listing){task, pair->to, .wanted = !pair->tags};
        g_ptr_array_add(targets, pair->to);
        threads = MIN(threads, MAX(MIN(pair->from->connections, pair->to->connections), 1));
    }
    img_parallel(ends, threads, list_tags, listings);

    g_autoptr(ImgCopier) copier = img_copier_new(task, targets, left_out);
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(Item));
    g_autoptr(json_t) attachments = json_array();
    json_t *tags = img_json_ensure(result, "tags", json_array);
    for (gsize i = 0; i < pairs->len; i++) {
        const ImgSyncPair *pair = pairs->pdata[i];
        g_autoptr(GError) cause = NULL;
        g_autoptr(json_t) chosen =
            choose_tags(pair, &listings[2 * i], &listings[2 * i + 1], &cause);
        if (!chosen) {
            json_t *failure = add_result(tags, pair, NULL, NULL);
            img_json_set(failure, "action", "failed");
            img_json_set_error(failure, cause);
        }
        json_t *attached = find_attached(listings[2 * i].tags, chosen);
        json_array_append_new(attachments, attached);
        img_json_each_member (chosen, source, tag) {
            Item item = {copier,
                         task,
                         pair,
                         listings[2 * i + 1].tags,
                         attached,
                         dry_run,
                         add_result(tags, pair, source, json_string_value(tag))};
            g_array_append_val(items, item);
        }
    }
    img_parallel(items->len, THREADS, sync_item, items->data);
    for (gsize i = 0; i < ends; i++) {
        json_decref(listings[i].tags);
        g_clear_error(&listings[i].error);
    }
    sum_up(result, tags);
    json_object_update_new(result, img_copier_totals(copier));
}

typedef struct {
    ImgTask *task;
    ImgStore *store;
    const char *version;
    char *digest;
    GError *error;
} Lookup;

static void look_up(gsize index, void *data)
{
    Lookup *lookup = (Lookup *)data + index;
    lookup->digest =
        lookup->store->type->digest(lookup->store, lookup->task, lookup->version, &lookup->error);
}

static json_t *resolve_source(ImgTask *task, const ImgSyncPair *pair, GError **error)
{
    Listing source = {task, pair->from, .wanted = !pair->tags}, target = {0};
    list_tags(0, &source);
    g_autoptr(json_t) chosen = choose_tags(pair, &source, &target, error);
    json_decref(source.tags);
    if (!chosen)
        return NULL;
    g_autoptr(GArray) lookups = g_array_new(FALSE, FALSE, sizeof(Lookup));
    img_json_each_member (chosen, version, tag) {
        Lookup lookup = {task, pair->from, .version = version};
        g_array_append_val(lookups, lookup);
    }
    img_parallel(lookups->len, MIN(pair->from->connections, THREADS), look_up, lookups->data);
    g_autoptr(json_t) digests = json_object();
    g_autoptr(GError) first = NULL;
    for (guint i = 0; i < lookups->len; i++) {
        Lookup *lookup = &g_array_index(lookups, Lookup, i);
        img_json_set(digests, lookup->version, lookup->digest);
        img_error_keep_first(&first, lookup->error);
        g_free(lookup->digest);
    }
    return first ? img_pass_on_null(error, first) : g_steal_pointer(&digests);
}

json_t *img_sync_sources(ImgTask *task, const GPtrArray *pairs, GError **error)
{
    g_autoptr(json_t) sources = json_array();
    for (guint i = 0; i < pairs->len; i++) {
        json_t *digests = resolve_source(task, pairs->pdata[i], error);
        if (!digests)
            return NULL;
        json_array_append_new(sources, digests);
    }
    return g_steal_pointer(&sources);
}
