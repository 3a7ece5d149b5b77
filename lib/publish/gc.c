#include "publish/gc.h"

#include "core/text.h"
#include "evidence/attestations.h"
#include "files/git.h"
#include "plan/plan.h"
#include "publish/kit.h"
#include "registry/registry.h"

/* Builds are deleted in rounds. A round looks at the tags again, and then sends all its deletes at
 * once. It has one build if the list is short, and else enough tags to pay for the look, so that
 * the whole stays linear. */
enum {
    SHORT_LIST = 1000,
    REQUESTS_PER_TAG = 2, /* What each deleted tag pays for: requests, */
    LISTED_PER_TAG = 100, /* and tags in a list. */
};

typedef struct {
    ImgMap *in_use;    /* As in ledger/retention.h. */
    ImgMap *unknown;   /* The names of which that cannot be told -> why. */
    char *all_unknown; /* Why it cannot be told of any; else NULL. */
} Usage;

static void add_pins(ImgMap *in_use, const ImgLockEntry *entry, const char *user)
{
    g_autoptr(GPtrArray) pins = img_lock_entry_pins(entry);
    img_foreach (const ImgPin *, pin, pins) {
        img_map_setf(in_use, pin->digest, "a base in %s", user);
        img_map_setf(in_use, pin->manifest, "a base in %s", user);
    }
}

static void add_run(ImgMap *in_use, const ImgRun *run, const char *user)
{
    g_autoptr(ImgList) keys = img_list_of(run->key, run->source, run->gpu_source);
    img_list_addf(keys, "%s-%s", run->key, run->checks);
    img_list_addf(keys, "%s-%s", run->key, run->gpu_checks);
    img_list_each (keys, key)
        img_map_setf(in_use, key, "used by %s", user);
}

static void add_plan(ImgMap *in_use, const ImgPlan *plan, const char *user)
{
    add_run(in_use, &plan->run, user);
    img_foreach (const ImgTarget *, target, plan->targets) {
        add_run(in_use, &target->run, user);
        g_autoptr(ImgList) stocks = img_target_stock_keys(target);
        img_list_each (stocks, key)
            img_map_setf(in_use, key, "used by %s", user);
        add_pins(in_use, target->pins, user);
    }
}

static gboolean add_in_use(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const char *user, Usage *usage, GError **error)
{
    ImgPlanInputs with_source = *inputs;
    with_source.with_source = TRUE;
    g_autoptr(GPtrArray) plans = img_plan_many(hosts, task, &with_source,
                                               inputs->workspace->catalog->names, IMG_PLAN_RECIPE);
    img_map_each (inputs->lock, entry)
        add_pins(usage->in_use, entry->item, user);
    img_foreach (const ImgPlan *, plan, plans) {
        if (!plan->error)
            add_plan(usage->in_use, plan, user);
        else if (img_error_status(plan->error) >= IMG_STATUS_UNAVAILABLE)
            return img_fail(error, plan->error->code, "cannot tell what %s uses: %s", user,
                            plan->error->message);
        else
            img_map_setf(usage->unknown, plan->spec->name, "its key in %s cannot be worked out: %s",
                         user, plan->error->message);
    }
    return TRUE;
}

static gboolean add_branch(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           const char *branch, Usage *usage, GError **error)
{
    g_autofree char *remote = g_strconcat("origin/", branch, NULL),
                    *user = g_strconcat("the branch ", branch, NULL);
    const char *spellings[] = {branch, remote};
    gboolean found = FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_autofree char *commit = img_git_commit(inputs->workspace->home, spellings[i], NULL);
        if (!commit)
            continue;
        found = TRUE;
        g_autoptr(GError) cause = NULL;
        g_autoptr(ImgWorkspace) workspace =
            img_workspace_open_revision(inputs->workspace->home, spellings[i], &cause);
        if (img_error_is(cause, IMG_ERROR_NOT_REPRODUCIBLE)) {
            g_free(usage->all_unknown);
            usage->all_unknown =
                g_strconcat("what ", user, " uses is not known: ", cause->message, NULL);
            continue;
        }
        if (!workspace)
            return img_pass_on(error, cause);
        g_autoptr(ImgLock) lock = img_lock_load(workspace->root, error);
        g_autoptr(ImgHosts) there = img_hosts_new(workspace, &hosts->options);
        ImgPlanInputs of_branch = {workspace, inputs->run, .lock = lock};
        if (!lock || !add_in_use(there, task, &of_branch, user, usage, error))
            return FALSE;
    }
    if (found)
        return TRUE;
    return img_fail(error, IMG_ERROR_INVALID,
                    "gc.branches: git knows no branch '%s' here, so what it uses cannot be kept",
                    branch);
}

/* Fills @usage, which must be zeroed. */
static gboolean find_usage(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                           Usage *usage, GError **error)
{
    usage->in_use = img_map_new();
    usage->unknown = img_map_new();
    if (!add_in_use(hosts, task, inputs, "the catalog", usage, error))
        return FALSE;
    img_list_each (inputs->workspace->settings->gc.branches, branch) {
        if (!add_branch(hosts, task, inputs, branch, usage, error))
            return FALSE;
    }
    return TRUE;
}

static void usage_clear(Usage *usage)
{
    img_map_free(usage->in_use);
    img_map_free(usage->unknown);
    g_free(usage->all_unknown);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Usage, usage_clear)

typedef struct {
    ImgHosts *hosts;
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
    ImgMap *by_tag;   /* The same, borrowed, by their build tags. */
} Collection;

static void collection_clear(Collection *collection)
{
    img_listing_clear(&collection->listing);
    img_array_free(collection->fates);
    img_map_free(collection->by_tag);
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
    img_array_free(collected->kits);
}

static void judge(Collection *collection)
{
    img_array_free(collection->fates);
    collection->fates = img_ledger_retain(collection->policy, &collection->listing.contents,
                                          (const ImgTenant *)(void *)collection->tenants->data,
                                          collection->tenants->len);
    img_map_free(collection->by_tag);
    collection->by_tag = img_map_new_of(NULL);
    img_foreach (ImgFate *, fate, collection->fates)
        img_map_put(collection->by_tag, fate->tag, fate);
}

/* The tags by which a consumer could be given a build of @round, which no list is trusted for. */
static ImgList *list_promoted(const Collection *collection, const GPtrArray *round)
{
    g_autoptr(ImgMap) tags = img_map_new();
    img_foreach (const ImgCollectedBuild *, build, round) {
        const ImgFate *fate = build->fate;
        g_autofree char *of_key = g_strconcat(fate->tenant->prefix, fate->key, NULL);
        g_autofree char *latest = g_strconcat(fate->tenant->prefix, IMG_LATEST, NULL);
        if (img_map_get(collection->policy->in_use, fate->key))
            img_map_set(tags, of_key, "");
        img_map_set(tags, latest, "");
    }
    return img_map_keys(tags);
}

static gboolean look_again(Collection *collection, const GPtrArray *round, GError **error)
{
    gboolean changed = FALSE;
    if (!img_listing_refresh(&collection->listing, &changed, error))
        return FALSE;
    g_autoptr(ImgList) promoted = list_promoted(collection, round);
    if (!img_listing_ask(&collection->listing, promoted, &changed, error))
        return FALSE;
    if (changed)
        judge(collection);
    return TRUE;
}

static ImgSubject subject_of(const ImgListing *listing, const char *digest)
{
    return (ImgSubject){listing->registry, listing->task, listing->repository, digest};
}

/* The image goes first, so that none is ever there without its signature. */
static gboolean delete_with_evidence(const ImgListing *listing, const char *digest,
                                     const ImgList *tags, GError **error)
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
    return img_attached_remove(&subject, referrers, attached, error);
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
        if (!img_error_is(cause, IMG_ERROR_NOT_FOUND))
            continue;
        ImgSubject subject = subject_of(listing, orphan->key);
        g_autoptr(GPtrArray) referrers = img_attached_survey(&subject, orphan->item, NULL, NULL);
        const ImgDescriptor *first = img_at(referrers, 0);
        if (first && img_attestations_owns(first) &&
            !img_attached_remove(&subject, referrers, orphan->item, error))
            return FALSE;
    }
    return TRUE;
}

typedef struct {
    const ImgListing *listing;
    const GPtrArray *builds; /* Of ImgCollectedBuild. */
} Deletions;

static gboolean delete_build(gsize index, void *data, GError **error)
{
    const Deletions *deletions = data;
    ImgCollectedBuild *build = deletions->builds->pdata[index];
    g_autoptr(ImgList) tags = img_fate_deletion_order(build->fate);
    build->deleted = delete_with_evidence(deletions->listing, build->fate->digest, tags, error);
    return build->deleted;
}

/* The builds of @round that may still go. Each gets the fate that it has now. */
static GPtrArray *confirm(const Collection *collection, const GPtrArray *round)
{
    GPtrArray *doomed = g_ptr_array_new();
    img_foreach (ImgCollectedBuild *, build, round) {
        const ImgFate *now = img_map_find(collection->by_tag, build->fate->tag);
        if (!now) { /* Somebody else was faster. */
            build->deleted = TRUE;
            continue;
        }
        img_fate_free(build->fate);
        build->fate = img_fate_copy(now);
        if (!now->kept)
            g_ptr_array_add(doomed, build);
    }
    return doomed;
}

static gboolean delete_round(Collection *collection, const GPtrArray *round, GError **error)
{
    if (!look_again(collection, round, error))
        return FALSE;
    ImgListing *listing = &collection->listing;
    g_autoptr(GPtrArray) doomed = confirm(collection, round);
    guint threads = img_registry_connections(listing->registry, listing->repository);
    if (!img_parallel_try(doomed->len, threads, delete_build, &(Deletions){listing, doomed}, error))
        return FALSE;
    img_foreach (const ImgCollectedBuild *, build, doomed) {
        img_list_each (build->fate->tags, tag)
            img_listing_forget(listing, tag);
    }
    return TRUE;
}

/* Whether the deleting of @tags tags pays for a look at @listing. */
static gboolean pays_for_look(const ImgListing *listing, gsize tags)
{
    return tags * REQUESTS_PER_TAG >= listing->cost &&
           (listing->length <= SHORT_LIST || tags * LISTED_PER_TAG >= listing->length);
}

/* Deletes those of @builds that may go, and that are @indexes or else are none. */
static gboolean delete_all(Collection *collection, const GPtrArray *builds, gboolean indexes,
                           GError **error)
{
    const ImgListing *listing = &collection->listing;
    g_autoptr(GPtrArray) round = g_ptr_array_new();
    gsize tags = 0;
    img_foreach (ImgCollectedBuild *, build, builds) {
        const ImgFate *fate = build->fate;
        gboolean is_index = img_count(img_map_find(listing->contents.children, fate->digest)) > 0;
        if (fate->kept || is_index != indexes)
            continue;
        g_ptr_array_add(round, build);
        tags += fate->tags->len + img_count(img_map_find(listing->attached, fate->digest));
        if (!pays_for_look(listing, tags))
            continue;
        if (!delete_round(collection, round, error))
            return FALSE;
        g_ptr_array_set_size(round, 0);
        tags = 0;
    }
    return round->len == 0 || delete_round(collection, round, error);
}

/* An index must be gone before what it holds. */
static gboolean apply(Collection *collection, const GPtrArray *builds, GError **error)
{
    if (!delete_all(collection, builds, TRUE, error))
        return FALSE;
    if (!delete_all(collection, builds, FALSE, error))
        return FALSE;
    return delete_orphans(&collection->listing, error);
}

static gboolean collect(const Gc *gc, const char *repository, const GArray *tenants, GError **error)
{
    g_auto(Collection) collection = {
        &gc->policy, tenants,
        .listing = img_listing_start(gc->hosts->registry, gc->task, repository)};
    gboolean changed = FALSE;
    if (!img_listing_refresh(&collection.listing, &changed, error))
        return FALSE;
    judge(&collection);

    g_autoptr(GPtrArray) builds = g_ptr_array_new();
    img_foreach (const ImgFate *, fate, collection.fates) {
        ImgCollectedBuild *build =
            img_new(ImgCollectedBuild, g_strdup(repository), img_fate_copy(fate), FALSE);
        g_ptr_array_add(builds, build);
        g_ptr_array_add(gc->collected->builds, build);
    }
    gboolean done = !gc->request->apply || apply(&collection, builds, error);
    g_autoptr(ImgList) kits = img_kit_list_spent(&collection.listing, &gc->policy);
    if (done && gc->request->apply)
        done = img_kit_delete(&collection.listing, kits, error);
    img_list_each (done ? kits : NULL, tag)
        img_list_addf(gc->collected->kits, "%s:%s", repository, tag);
    img_foreach (const ImgCollectedBuild *, build, builds)
        build->fate->tenant = NULL;
    return done;
}

static const char *why_left_alone(const Gc *gc, const Usage *usage, const char *name)
{
    const char *why = img_text_or(usage->all_unknown, img_map_get(usage->unknown, name));
    if (why) {
        img_list_addf(gc->collected->warnings, "%s is left alone: %s", name, why);
        img_task_say(gc->task, IMG_EVENT_NOTE, "%s is left alone: %s", name, why);
    }
    return why;
}

static gboolean collect_all(const Gc *gc, const Usage *usage, const ImgList *names, GError **error)
{
    const ImgSettings *settings = gc->hosts->workspace->settings;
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

gboolean img_gc(ImgHosts *hosts, ImgTask *task, const ImgPlanInputs *inputs,
                const ImgGcRequest *request, ImgCollected *collected, GError **error)
{
    *collected = (ImgCollected){img_array_new(build_free), img_list_new(), img_list_new()};
    g_auto(Usage) usage = {0};
    if (!find_usage(hosts, task, inputs, &usage, error))
        return FALSE;
    g_autoptr(ImgList) names = img_list_copy(request->names);
    if (request->with_parts && img_map_size(usage.unknown) == 0 && !usage.all_unknown)
        img_list_add(names, IMG_PARTS_NAME);

    ImgRetention policy = {inputs->run.started, request->min_age * G_USEC_PER_SEC, request->keep,
                           hosts->workspace->settings->gc.protect, usage.in_use};
    return collect_all(&(Gc){hosts, task, request, policy, collected}, &usage, names, error);
}
