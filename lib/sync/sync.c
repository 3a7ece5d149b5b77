#include "sync/sync.h"

#include "core/digest.h"
#include "core/text.h"
#include "oci/referrer.h"
#include "sync/referrers.h"

enum { THREADS = 64 };

/* What one end's listing showed. */
typedef struct {
    ImgTask *task;
    ImgStore *store;
    gboolean wanted;
    ImgMap *tags; /* A set; NULL if it is not known. */
    GError *error;
} Listing;

typedef struct {
    ImgCopier *copier;
    ImgTask *task;
    const ImgSyncPair *pair;
    const ImgMap *target_tags;
    const ImgMap *attached;     /* digest -> its tags in the source that are not copied anyway */
    const ImgMap *all_attached; /* The same, with those that are. */
    gboolean dry_run;
    ImgSyncedTag *result;
} Item;

ImgSyncPair *img_sync_pair_new(ImgStore *from, ImgStore *to, const ImgSyncFilter *filter,
                               ImgMap *tags)
{
    return img_new(ImgSyncPair, from, to, *filter, tags);
}

void img_sync_pair_free(ImgSyncPair *pair)
{
    img_store_free(pair->from);
    img_store_free(pair->to);
    img_map_free(pair->tags);
    g_free(pair);
}

static gboolean is_attached(const char *tag)
{
    g_autofree char *subject = img_referrers_subject(tag);
    return subject != NULL;
}

/* Whether @tag is that of an index of referrers. */
static gboolean is_list(const char *tag)
{
    return is_attached(tag) && !strchr(tag, '.');
}

static void list_tags(gsize index, void *data)
{
    Listing *listing = (Listing *)data + index;
    if (!listing->wanted)
        return;
    g_autoptr(ImgList) tags =
        listing->store->type->tags(listing->store, listing->task, &listing->error);
    if (!tags)
        return;
    listing->tags = img_map_new();
    listing->store->untagged = tags->len == 0;
    img_list_each (tags, tag)
        img_map_set(listing->tags, tag, "");
}

static void listing_clear(Listing *listing)
{
    img_map_free(listing->tags);
    g_clear_error(&listing->error);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Listing, listing_clear)

/* The target's digest for @tag, or "" if it has none. */
static char *target_digest(const Item *item, const char *tag, GError **error)
{
    if (item->target_tags && !img_map_get(item->target_tags, tag))
        return g_strdup("");
    return img_copier_find(item->copier, item->pair->to, tag, error);
}

static char *source_digest(const Item *item, const char *version, gboolean *may_be_index,
                           GError **error)
{
    *may_be_index = TRUE;
    if (img_digest_is_valid(version))
        return g_strdup(version);
    return img_copier_head(item->copier, item->pair->from, version, may_be_index, error);
}

/* Whether the source may have referrers that are not copied as tags anyway. */
static gboolean may_have_referrers(const Item *item, const char *digest)
{
    if (!item->pair->filter.referrers)
        return FALSE;
    return img_map_size(item->attached) > 0 ||
           img_referrers_list(item->copier, item->pair->from, digest);
}

static void add_digests(ImgList *seen, const ImgManifest *manifest)
{
    img_list_add(seen, manifest->digest);
    img_foreach (const ImgDescriptor *, child, manifest->children) {
        if (!img_descriptor_is_blob(child))
            img_list_add(seen, child->digest);
    }
}

static ImgSyncAction sync_tag(const Item *item, const char *version, const char *tag, ImgList *seen,
                              GError **error);

typedef struct {
    const Item *item;
    const ImgManifest *manifest;
    const ImgList *digests;
} Ahead;

static gboolean add_if_there(const Item *item, const char *tag, ImgList *tags, GError **error)
{
    g_autofree char *there = img_copier_find(item->copier, item->pair->from, tag, error);
    if (there && *there)
        img_list_add_once(tags, tag);
    return there != NULL;
}

/* The image may be newer than the list of tags, so its list of referrers and its signature are
 * asked for by name wherever they are likely. */
static gboolean find_tags(const Item *item, const char *digest, ImgList *tags, GError **error)
{
    img_list_extend(tags, img_map_find(item->all_attached, digest));
    g_autofree char *list = img_referrers_tag(digest);
    if (img_list_has(tags, list) || (!item->pair->tags && img_map_size(item->all_attached) == 0))
        return TRUE;
    g_autofree char *signature = img_referrers_signature_tag(digest);
    return add_if_there(item, list, tags, error) && add_if_there(item, signature, tags, error);
}

/* Some registries want the image before what refers to it. */
static gpointer bring_attached(G_GNUC_UNUSED ImgTask *task, void *data, GError **error)
{
    const Ahead *ahead = data;
    Item item = *ahead->item;
    item.target_tags = NULL;
    ImgStore *from = item.pair->from, *to = item.pair->to;
    g_autoptr(ImgList) tags = img_list_new();
    gboolean by_api = FALSE;
    img_list_each (ahead->digests, digest) {
        by_api |= img_count(img_referrers_list(item.copier, from, digest)) > 0;
        if (!find_tags(&item, digest, tags, error))
            return NULL;
    }
    if ((by_api || tags->len > 0) &&
        !img_copier_copy(item.copier, from, to, ahead->manifest, ahead->manifest->digest, error))
        return NULL;
    img_list_each (ahead->digests, digest) {
        if (img_referrers_copy(item.copier, from, to, digest, FALSE, error) < 0)
            return NULL;
    }
    img_list_each (tags, tag) {
        if (sync_tag(&item, tag, tag, NULL, error) == IMG_SYNC_FAILED)
            return NULL;
    }
    return IMG_ONCE_YES;
}

/* A tag moves only once its image's signatures are there. */
static gboolean copy_tag(const Item *item, const ImgManifest *manifest, const char *tag,
                         const ImgList *digests, GError **error)
{
    const ImgSyncPair *pair = item->pair;
    g_autofree char *key =
        g_strjoin(" ", "ahead", pair->from->name, pair->to->name, manifest->digest, NULL);
    if (pair->filter.referrers && digests &&
        !img_copier_once(item->copier, key, bring_attached, &(Ahead){item, manifest, digests}, NULL,
                         error))
        return FALSE;
    return img_copier_copy(item->copier, pair->from, pair->to, manifest, tag, error);
}

/* Adds the digests under the tag to @seen, which is NULL for a tag that is itself attached. */
static ImgSyncAction sync_tag(const Item *item, const char *version, const char *tag, ImgList *seen,
                              GError **error)
{
    const ImgSyncPair *pair = item->pair;
    gboolean filtered = img_count(pair->filter.platforms) > 0 && !is_attached(tag);
    g_autofree char *there = target_digest(item, tag, error), *here = NULL;
    if (!there)
        return IMG_SYNC_FAILED;
    if (*there || item->dry_run) {
        gboolean may_be_index = FALSE;
        here = source_digest(item, version, &may_be_index, error);
        if (!here)
            return IMG_SYNC_FAILED;
        /* Only its manifest can tell whether a signature belongs to an image in an index. */
        gboolean may_be_signed = seen && may_be_index && may_have_referrers(item, here);
        gboolean is_settled = img_text_is(here, there) || (item->dry_run && !is_attached(tag));
        if (!filtered && !may_be_signed && !is_list(tag) && is_settled) {
            if (seen)
                img_list_add(seen, here);
            return img_text_is(here, there) ? IMG_SYNC_UNCHANGED : IMG_SYNC_PENDING;
        }
    }
    g_autoptr(ImgManifest) manifest =
        img_copier_manifest(item->copier, pair->from, img_text_or(here, version), error);
    if (!manifest)
        return IMG_SYNC_FAILED;
    if (filtered && manifest->children) {
        g_autoptr(ImgManifest) whole = manifest;
        manifest = img_filter_platforms(whole, pair->filter.platforms, NULL);
        if (!manifest)
            return IMG_SYNC_SKIPPED;
    }
    gboolean is_whole = TRUE;
    if (is_attached(tag) && manifest->children) {
        g_autoptr(ImgManifest) ours = manifest;
        manifest = img_referrers_combine(item->copier, pair->from, pair->to, ours, there, &is_whole,
                                         error);
        if (!manifest)
            return IMG_SYNC_FAILED;
    }
    if (seen)
        add_digests(seen, manifest);
    if (img_text_is(manifest->digest, there) && is_whole)
        return IMG_SYNC_UNCHANGED;
    if (item->dry_run)
        return IMG_SYNC_PENDING;
    if (!copy_tag(item, manifest, tag, seen, error))
        return IMG_SYNC_FAILED;
    return IMG_SYNC_COPIED;
}

/* Returns how many signatures, attestations and the like the target lacked, or -1. */
static int sync_attached(const Item *item, const ImgList *digests, GError **error)
{
    int lacking = 0;
    img_list_each (digests, digest) {
        int referrers = img_referrers_copy(item->copier, item->pair->from, item->pair->to, digest,
                                           item->dry_run, error);
        if (referrers < 0)
            return -1;
        lacking += referrers;
        img_list_each (img_map_find(item->attached, digest), tag) {
            ImgSyncAction action = sync_tag(item, tag, tag, NULL, error);
            if (action == IMG_SYNC_FAILED)
                return -1;
            lacking += action != IMG_SYNC_UNCHANGED;
        }
    }
    return lacking;
}

static void sync_item(gsize index, void *data)
{
    const Item *item = (Item *)data + index;
    ImgSyncedTag *result = item->result;
    g_autoptr(ImgList) seen = img_list_new();
    result->action = sync_tag(item, result->source, result->tag, seen, &result->error);
    result->digest = g_strdup(img_at(seen, 0));
    if (!result->error && result->action != IMG_SYNC_COPIED && item->pair->filter.referrers &&
        sync_attached(item, seen, &result->error) > 0)
        result->action = item->dry_run ? IMG_SYNC_PENDING : IMG_SYNC_COPIED;
    if (result->error)
        result->action = IMG_SYNC_FAILED;
    if (result->error || result->action == IMG_SYNC_COPIED)
        img_task_say(item->task, IMG_EVENT_STEP, "%s:%s %s", result->to, result->tag,
                     result->error ? "failed" : "copied");
}

/* source -> target tag. A listing is needed only where no tags were named. */
static ImgMap *choose_tags(const ImgSyncPair *pair, Listing *source, Listing *target,
                           GError **error)
{
    if (target->error && !img_error_is(target->error, IMG_ERROR_DENIED))
        return img_pass_on_null(error, target->error);
    if (pair->tags && !img_error_is(source->error, IMG_ERROR_UNAVAILABLE))
        return img_map_copy(pair->tags);
    if (source->error)
        return img_pass_on_null(error, source->error);
    if (img_map_size(source->tags) == 0)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s has no tags, or does not exist",
                             pair->from->name);
    g_autoptr(ImgList) all = img_map_keys(source->tags);
    g_autoptr(ImgList) taken = img_filter_tags(all, &pair->filter, error);
    if (!taken)
        return NULL;
    g_autoptr(ImgList) sorted = img_list_sorted(taken, strcmp);
    ImgMap *chosen = img_map_new();
    img_list_each (sorted, tag) {
        if (pair->filter.referrers || !is_attached(tag))
            img_map_set(chosen, tag, tag);
    }
    return chosen;
}

static ImgMap *find_attached(const ImgMap *source_tags, const ImgMap *chosen)
{
    ImgMap *attached = img_map_new_of(img_array_free);
    img_map_each (source_tags, tag) {
        g_autofree char *subject = img_referrers_subject(tag->key);
        if (subject && !img_map_get(chosen, tag->key))
            img_list_add(img_map_list(attached, subject), tag->key);
    }
    return attached;
}

static void synced_tag_free(ImgSyncedTag *tag)
{
    g_free(tag->from);
    g_free(tag->to);
    g_free(tag->source);
    g_free(tag->tag);
    g_free(tag->digest);
    g_clear_error(&tag->error);
    g_free(tag);
}

static ImgSyncedTag *add_tag(ImgSyncResult *result, const ImgSyncPair *pair, const char *source,
                             const char *tag)
{
    ImgSyncedTag *added =
        img_new(ImgSyncedTag, g_strdup(pair->from->name), g_strdup(pair->to->name),
                g_strdup(source), g_strdup(tag), .action = IMG_SYNC_FAILED);
    g_ptr_array_add(result->tags, added);
    return added;
}

/* Failures are the copy's (1), unless nothing worked because a registry cannot be used (3). */
static void sum_up(ImgSyncResult *result)
{
    img_foreach (const ImgSyncedTag *, tag, result->tags) {
        result->counts[tag->action]++;
        ImgStatus own = img_error_status(tag->error);
        result->status = img_status_combine(
            result->status, own == IMG_STATUS_WRONG && tag->tag ? IMG_STATUS_FAILED : own);
    }
    if (result->status == IMG_STATUS_UNAVAILABLE &&
        result->counts[IMG_SYNC_FAILED] < result->tags->len)
        result->status = IMG_STATUS_FAILED;
}

/* Two for each pair: its source's, and its target's. */
static GArray *list_ends(ImgTask *task, const GPtrArray *pairs)
{
    GArray *listings = g_array_new(FALSE, FALSE, sizeof(Listing));
    g_array_set_clear_func(listings, (GDestroyNotify)listing_clear);
    guint threads = THREADS;
    img_foreach (const ImgSyncPair *, pair, pairs) {
        Listing ends[] = {{task, pair->from, .wanted = !pair->tags || pair->filter.referrers},
                          {task, pair->to, .wanted = !pair->tags}};
        g_array_append_vals(listings, ends, G_N_ELEMENTS(ends));
        threads = MIN(threads, MAX(MIN(pair->from->connections, pair->to->connections), 1));
    }
    img_parallel(listings->len, threads, list_tags, listings->data);
    return listings;
}

ImgSyncResult *img_sync_run(ImgTask *task, const GPtrArray *pairs, const GPtrArray *left_out,
                            gboolean dry_run)
{
    g_autoptr(GArray) listings = list_ends(task, pairs);
    g_autoptr(GPtrArray) targets = g_ptr_array_new(), attachments = img_array_new(img_map_free);
    g_autoptr(ImgCopier) copier = img_copier_new(task, targets, left_out);
    g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(Item));
    g_autoptr(GArray) first = g_array_new(FALSE, FALSE, sizeof(Item));
    ImgSyncResult *result = img_new(ImgSyncResult, .tags = img_array_new(synced_tag_free));
    img_foreach (const ImgSyncPair *, pair, pairs) {
        Listing *source = &g_array_index(listings, Listing, 2 * pair_index), *target = source + 1;
        g_ptr_array_add(targets, pair->to);
        GError *cause = NULL;
        g_autoptr(ImgMap) chosen = choose_tags(pair, source, target, &cause);
        if (!chosen)
            add_tag(result, pair, NULL, NULL)->error = cause;
        ImgMap *attached = find_attached(source->tags, chosen);
        ImgMap *all_attached = find_attached(source->tags, NULL);
        g_ptr_array_add(attachments, attached);
        g_ptr_array_add(attachments, all_attached);
        img_map_each (chosen, tag) {
            Item item = {
                copier,   task,         pair,    target->tags,
                attached, all_attached, dry_run, add_tag(result, pair, tag->key, tag->text)};
            g_array_append_val(is_attached(tag->text) ? first : items, item);
        }
    }
    img_parallel(first->len, THREADS, sync_item, first->data);
    img_parallel(items->len, THREADS, sync_item, items->data);
    sum_up(result);
    result->totals = img_copier_totals(copier);
    return result;
}

void img_sync_result_free(ImgSyncResult *result)
{
    if (!result)
        return;
    img_array_free(result->tags);
    img_array_free(result->totals.missing);
    g_free(result);
}

typedef struct {
    ImgTask *task;
    ImgStore *store;
    const ImgList *versions;
    ImgList *digests; /* One for each version. */
} Lookup;

static gboolean look_up(gsize index, void *data, GError **error)
{
    const Lookup *lookup = data;
    gboolean may_be_index = FALSE;
    lookup->digests->pdata[index] = lookup->store->type->digest(
        lookup->store, lookup->task, lookup->versions->pdata[index], &may_be_index, error);
    return lookup->digests->pdata[index] != NULL;
}

ImgMap *img_sync_source(ImgTask *task, const ImgSyncPair *pair, GError **error)
{
    g_auto(Listing) source = {task, pair->from, .wanted = !pair->tags}, target = {0};
    list_tags(0, &source);
    g_autoptr(ImgMap) chosen = choose_tags(pair, &source, &target, error);
    if (!chosen)
        return NULL;
    g_autoptr(ImgList) versions = img_map_keys(chosen), found = img_list_new();
    g_ptr_array_set_size(found, (gint)versions->len);
    if (!img_parallel_try(versions->len, MIN(pair->from->connections, THREADS), look_up,
                          &(Lookup){task, pair->from, versions, found}, error))
        return NULL;
    ImgMap *digests = img_map_new();
    img_list_each (versions, version)
        img_map_set(digests, version, found->pdata[version_index]);
    return digests;
}
