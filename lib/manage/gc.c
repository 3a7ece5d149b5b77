#include "manage/gc.h"

#include "core/text.h"
#include "evidence/dossier.h"
#include "manage/listing.h"
#include "manage/usage.h"
#include "pipeline/parts.h"
#include "registry/registry.h"

/* Each tag that is deleted pays for this many requests of looking again. So a small repository is
 * counted before every delete, and a large one often enough that the whole stays linear. */
enum { LOOKS_PER_TAG = 2 };

typedef struct {
    ImgSession *session;
    ImgTask *task;
    const ImgGcRequest *request;
    ImgRetention policy;
    ImgCollected *collected;
} Gc;

/* The work on one repository. */
typedef struct {
    const ImgRetention *policy;
    const GArray *tenants;
    ImgListing listing;
    GPtrArray *fates; /* By the tags as they were last seen. */
    gsize credit;
} Collection;

static void collection_clear(Collection *collection)
{
    img_listing_clear(&collection->listing);
    img_array_free(collection->fates);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Collection, collection_clear)

static void build_free(ImgCollectedBuild *build)
{
    g_free(build->repository);
    img_fate_free(build->fate);
    g_free(build);
}

void img_collected_clear(ImgCollected *collected)
{
    img_array_free(collected->builds);
    img_array_free(collected->warnings);
}

static void judge(Collection *collection)
{
    img_array_free(collection->fates);
    collection->fates = img_ledger_retain(collection->policy, &collection->listing.contents,
                                          (const ImgTenant *)(void *)collection->tenants->data,
                                          collection->tenants->len);
}

/* The tags by which a consumer could be given the build, which no list is trusted for. */
static gboolean ask_promoted(Collection *collection, const ImgFate *fate, gboolean *changed,
                             GError **error)
{
    g_autofree char *of_key = g_strconcat(fate->tenant->prefix, fate->key, NULL);
    g_autofree char *latest = g_strconcat(fate->tenant->prefix, IMG_LATEST, NULL);
    if (img_map_get(collection->policy->in_use, fate->key) &&
        !img_listing_ask(&collection->listing, of_key, changed, error))
        return FALSE;
    return img_listing_ask(&collection->listing, latest, changed, error);
}

static gboolean look_again(Collection *collection, const ImgFate *fate, GError **error)
{
    gboolean changed = FALSE;
    collection->credit += LOOKS_PER_TAG * img_count(fate->tags);
    if (collection->credit >= collection->listing.cost) {
        collection->credit = 0;
        if (!img_listing_refresh(&collection->listing, &changed, error))
            return FALSE;
    }
    if (!ask_promoted(collection, fate, &changed, error))
        return FALSE;
    if (changed)
        judge(collection);
    return TRUE;
}

static const ImgFate *find_fate(const Collection *collection, const char *tag)
{
    img_foreach (const ImgFate *, fate, collection->fates) {
        if (img_text_is(fate->tag, tag))
            return fate;
    }
    return NULL;
}

static ImgSubject subject_of(const ImgListing *listing, const char *digest)
{
    return (ImgSubject){listing->registry, listing->task, listing->repository, digest};
}

/* The image goes first, so that none is ever there without its signature. */
static gboolean delete_with_evidence(ImgListing *listing, const char *digest, const ImgList *tags,
                                     GError **error)
{
    ImgSubject subject = subject_of(listing, digest);
    const ImgList *attached = img_map_find(listing->attached, digest);
    g_autoptr(GPtrArray) referrers = NULL;
    if (attached || !img_registry_lacks_referrers(listing->registry, listing->repository)) {
        referrers = img_attached_list(&subject, error);
        if (!referrers)
            return FALSE;
    }
    if (!img_registry_delete(listing->registry, listing->task, listing->repository, digest, tags,
                             error))
        return FALSE;
    if (!img_attached_remove(&subject, referrers, attached, error))
        return FALSE;
    img_map_remove(listing->attached, digest);
    return TRUE;
}

/* What a gc that was cut short, or another tool, has left of an image that is gone. */
static gboolean delete_orphans(const ImgListing *listing, GError **error)
{
    img_map_each (listing->attached, orphan) {
        if (img_map_find(listing->contents.children, orphan->key))
            continue;
        g_autoptr(GError) cause = NULL;
        g_free(img_registry_digest(listing->registry, listing->task, listing->repository,
                                   orphan->key, &cause));
        ImgSubject subject = subject_of(listing, orphan->key);
        g_autoptr(GPtrArray) referrers =
            img_error_is(cause, IMG_ERROR_NOT_FOUND) ? img_attached_list(&subject, NULL) : NULL;
        if (img_count(referrers) > 0 && img_dossier_owns(referrers->pdata[0]) &&
            !img_attached_remove(&subject, referrers, orphan->item, error))
            return FALSE;
    }
    return TRUE;
}

static gboolean delete_build(Collection *collection, ImgCollectedBuild *build, GError **error)
{
    if (!look_again(collection, build->fate, error))
        return FALSE;
    const ImgFate *now = find_fate(collection, build->fate->tag);
    if (!now) { /* Somebody else was faster. */
        build->deleted = TRUE;
        return TRUE;
    }
    img_fate_free(build->fate);
    build->fate = img_fate_copy(now);
    if (now->kept)
        return TRUE;

    ImgListing *listing = &collection->listing;
    g_autoptr(ImgList) tags = img_fate_deletion_order(now);
    if (!delete_with_evidence(listing, now->digest, tags, error))
        return FALSE;
    img_list_each (tags, tag)
        img_listing_forget(listing, tag);
    build->deleted = TRUE;
    return TRUE;
}

static gboolean collect(const Gc *gc, const char *repository, const GArray *tenants, GError **error)
{
    g_auto(Collection) collection = {
        &gc->policy, tenants,
        .listing = img_listing_start(gc->session->registry, gc->task, repository)};
    gboolean changed = FALSE;
    if (!img_listing_refresh(&collection.listing, &changed, error))
        return FALSE;
    collection.credit = collection.listing.cost;
    judge(&collection);

    GPtrArray *builds = gc->collected->builds;
    guint first = builds->len;
    img_foreach (const ImgFate *, fate, collection.fates) {
        ImgCollectedBuild *build = g_new(ImgCollectedBuild, 1);
        *build = (ImgCollectedBuild){g_strdup(repository), img_fate_copy(fate), FALSE};
        g_ptr_array_add(builds, build);
    }
    gboolean going_on = TRUE;
    for (guint i = first; i < builds->len; i++) {
        ImgCollectedBuild *build = builds->pdata[i];
        if (going_on && gc->request->apply && !build->fate->kept)
            going_on = delete_build(&collection, build, error);
        build->fate->tenant = NULL;
    }
    return going_on && (!gc->request->apply || delete_orphans(&collection.listing, error));
}

static const char *why_left_alone(const Gc *gc, const ImgUsage *usage, const char *name)
{
    const char *why = img_text_or(usage->all_unknown, img_map_get(usage->unknown, name));
    if (why) {
        img_list_addf(gc->collected->warnings, "%s is left alone: %s", name, why);
        img_task_say(gc->task, IMG_EVENT_NOTE, "%s is left alone: %s", name, why);
    }
    return why;
}

static gboolean collect_all(const Gc *gc, const ImgUsage *usage, const ImgList *names,
                            GError **error)
{
    const ImgSettings *settings = gc->session->workspace->settings;
    g_autoptr(GPtrArray) destinations = img_array_new(img_destination_free);
    g_autoptr(GArray) tenants = g_array_new(FALSE, FALSE, sizeof(ImgTenant));
    const char *repository = NULL;
    img_list_each (names, name) {
        const char *left_alone = why_left_alone(gc, usage, name);
        ImgDestination *destination =
            img_destination_new(settings, name, left_alone ? NULL : error);
        if (!destination && left_alone)
            continue;
        if (!destination)
            return FALSE;
        g_ptr_array_add(destinations, destination);
        repository = destination->repository;
        ImgTenant tenant = {destination->prefix, left_alone, img_text_is(name, IMG_PARTS_NAME)};
        g_array_append_val(tenants, tenant);
        if (settings->repository)
            continue; /* All its tenants are judged together. */
        if (!collect(gc, repository, tenants, error))
            return FALSE;
        g_array_set_size(tenants, 0);
    }
    if (tenants->len == 0)
        return TRUE;
    return collect(gc, repository, tenants, error);
}

gboolean img_gc(ImgSession *session, ImgTask *task, const ImgGcRequest *request,
                ImgCollected *collected, GError **error)
{
    *collected = (ImgCollected){img_array_new(build_free), img_list_new()};
    g_auto(ImgUsage) usage = {0};
    if (!img_usage_find(session, task, &usage, error))
        return FALSE;
    g_autoptr(ImgList) names = img_list_copy(request->names);
    if (request->with_parts && img_map_size(usage.unknown) == 0 && !usage.all_unknown)
        img_list_add(names, IMG_PARTS_NAME);

    ImgRetention policy = {session->run.started, request->min_age * G_USEC_PER_SEC, request->keep,
                           session->workspace->settings->gc.protect, usage.in_use};
    return collect_all(&(Gc){session, task, request, policy, collected}, &usage, names, error);
}
