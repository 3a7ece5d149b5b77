#include "publish/syncjobs.h"
#include "config/named.h"
#include "core/canonical.h"
#include "core/digest.h"
#include "core/text.h"
#include "lock/mirror.h"
#include "oci/ref.h"
#include "published/pulled.h"
#include "sync/filter.h"
#include "sync/layout.h"

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const ImgSyncRequest *request;
    const char *folder; /* What relative paths start from. */
    ImgMap *layouts;    /* "address" -> ImgLayout, so that jobs with one target share it. */
    GPtrArray *pairs;
} Setup;

/* One end, as it was written. */
typedef struct {
    ImgLayout *layout;
    char *repository, *version;
} End;

static void end_clear(End *end)
{
    g_free(end->repository);
    g_free(end->version);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(End, end_clear)

static gboolean read_end(Setup *setup, const char *address, gboolean is_target, End *end,
                         GError **error)
{
    if (img_layout_is_address(address)) {
        g_autoptr(ImgLayout) opened =
            img_layout_open(address, setup->folder, is_target, &end->version, error);
        if (!opened)
            return FALSE;
        g_autofree char *key =
            g_strndup(address, strlen(address) - (end->version ? strlen(end->version) + 1 : 0));
        if (!img_map_find(setup->layouts, key))
            img_map_put(setup->layouts, key, g_steal_pointer(&opened));
        end->layout = img_map_find(setup->layouts, key);
        return TRUE;
    }
    if (img_text_matches("\\.{0,2}/.*|[^:]*\\.tar", address))
        return img_fail(error, IMG_ERROR_INVALID,
                        "'%s' looks like a path: write oci-archive:FILE or oci:DIR", address);
    if (img_named_is(address))
        return img_fail(error, IMG_ERROR_INVALID,
                        "'%s' is an image's name, which Docker would take for Docker Hub's: write "
                        "it with its registry, or use `sync catalog`",
                        address);
    /* Other tools write docker:// before a reference. */
    g_autoptr(ImgRef) ref = img_ref_parse(
        address + (g_str_has_prefix(address, "docker://") ? strlen("docker://") : 0), error);
    if (ref) {
        end->repository = g_strdup(ref->repository);
        end->version = g_strdup(img_text_or(ref->digest, ref->tag));
    }
    return ref != NULL;
}

/* The store at @end, or the one called @name under it. */
static ImgStore *open_store(const Setup *setup, const End *end, const char *name, GError **error)
{
    if (end->layout)
        return img_store_in_layout(end->layout, name);
    g_autofree char *path = g_build_path("/", end->repository, name, NULL);
    g_autoptr(ImgRef) ref = img_ref_parse(path, error);
    if (!ref)
        return NULL;
    return img_store_in_registry(setup->hosts->registry, ref->repository);
}

/* Takes @from and @tags. */
static gboolean add_pair(Setup *setup, ImgStore *from, const End *target, const char *name,
                         const ImgSyncFilter *filter, ImgMap *tags, GError **error)
{
    ImgStore *to = open_store(setup, target, name, error);
    g_ptr_array_add(setup->pairs, img_sync_pair_new(from, to, filter, tags));
    return to != NULL;
}

static gboolean add_catalog(Setup *setup, const End *target, const ImgSyncFilter *filter,
                            GError **error)
{
    g_autoptr(ImgMap) pulled = img_pulled_find(setup->hosts, setup->task, filter, error);
    img_map_each (pulled, repository) {
        const ImgPulled *what = repository->item;
        ImgStore *from = img_store_in_registry(setup->hosts->registry, repository->key);
        if (!add_pair(setup, from, target, what->place, filter, img_map_copy(what->tags), error))
            return FALSE;
    }
    return pulled != NULL;
}

/* Each repository keeps its place under the mirror, so that the target can be one. */
static gboolean add_mirror(Setup *setup, const End *target, const ImgSyncFilter *filter,
                           GError **error)
{
    ImgHosts *hosts = setup->hosts;
    g_autofree char *sample = img_mirror_repository(hosts->workspace->settings, "x");
    g_autoptr(ImgMap) contents =
        img_mirror_contents(hosts->workspace->settings, setup->request->lock);
    img_map_each (contents, repository) {
        ImgStore *from = img_store_in_registry(hosts->registry, repository->key);
        if (!add_pair(setup, from, target, repository->key + strlen(sample) - 1, filter,
                      img_map_copy(repository->item), error))
            return FALSE;
    }
    return TRUE;
}

static gboolean add_source(Setup *setup, const End *source, const End *target,
                           const ImgSyncFilter *filter, GError **error)
{
    g_autoptr(ImgList) names =
        source->layout && !source->version ? img_layout_names(source->layout) : img_list_new();
    if (names->len == 0)
        img_list_add(names, "");
    img_list_each (names, name) {
        ImgMap *tags = NULL;
        if (source->version) {
            tags = img_map_new();
            img_map_set(tags, source->version, img_text_or(target->version, source->version));
        }
        if (!add_pair(setup, open_store(setup, source, name, NULL), target, name, filter, tags,
                      error))
            return FALSE;
    }
    return TRUE;
}

static ImgSyncFilter override_filter(const ImgSyncFilter *own, const ImgSyncFilter *given)
{
    return (ImgSyncFilter){.tags = given->tags ? given->tags : own->tags,
                           .exclude = given->exclude ? given->exclude : own->exclude,
                           .regex = given->regex ? given->regex : own->regex,
                           .versions = given->versions ? given->versions : own->versions,
                           .platforms = given->platforms ? given->platforms : own->platforms,
                           .referrers = given->referrers && own->referrers};
}

static gboolean add_job(Setup *setup, const char *from, const char *to, const ImgSyncFilter *own,
                        GError **error)
{
    ImgSyncFilter filter = override_filter(own, &setup->request->filter);
    g_autoptr(ImgList) trial = img_filter_tags(NULL, &filter, error);
    if (!trial)
        return FALSE;
    g_auto(End) source = {0}, target = {0};
    gboolean whole_catalog = img_text_is(from, "catalog");
    gboolean whole_mirror =
        img_text_is(from, "mirror") && setup->hosts->workspace->settings->mirror;
    if (!whole_catalog && !whole_mirror && !read_end(setup, from, FALSE, &source, error))
        return FALSE;
    if (!read_end(setup, to, TRUE, &target, error))
        return FALSE;

    img_list_each (filter.platforms, platform) {
        if (!img_text_matches("\\w+/\\w+(/\\w+)?", platform))
            return img_fail(error, IMG_ERROR_INVALID, "'%s' is not a platform such as linux/amd64",
                            platform);
    }
    if (target.version && !source.version)
        return img_fail(error, IMG_ERROR_INVALID, "'%s' names one tag, but the source names none",
                        to);
    if (target.layout && !target.version && img_digest_is_valid(source.version))
        return img_fail(error, IMG_ERROR_INVALID,
                        "an export files its images by tag, so give this one a tag: %s:TAG", to);
    if (whole_catalog)
        return add_catalog(setup, &target, &filter, error);
    if (whole_mirror)
        return add_mirror(setup, &target, &filter, error);
    return add_source(setup, &source, &target, &filter, error);
}

static gboolean add_jobs(Setup *setup, GError **error)
{
    const ImgSyncRequest *request = setup->request;
    if (request->second)
        return add_job(setup, request->first, request->second, &request->filter, error);

    const ImgWorkspace *workspace = setup->hosts->workspace;
    g_autoptr(ImgList) names = img_list_new();
    gboolean found = FALSE;
    setup->folder = workspace->home;
    img_foreach (const ImgSyncJob *, job, workspace->settings->sync) {
        img_list_add(names, job->name);
        if (request->first && !img_text_is(request->first, job->name))
            continue;
        if (!add_job(setup, job->from, job->to, &job->filter, error))
            return FALSE;
        found = TRUE;
    }
    setup->folder = request->folder;
    if (found)
        return TRUE;
    g_autofree char *list = img_list_join(names, ", ");
    return img_fail(
        error, IMG_ERROR_INVALID,
        "give a source and a target, or a job under `sync:` in the catalog, which has %s",
        img_text_or(list, "none"));
}

static GPtrArray *open_left_out(Setup *setup, GError **error)
{
    g_autoptr(GPtrArray) left_out = img_array_new(img_store_free);
    img_list_each (setup->request->without, address) {
        g_auto(End) earlier = {0};
        if (!read_end(setup, address, FALSE, &earlier, error))
            return NULL;
        g_ptr_array_add(left_out, open_store(setup, &earlier, "", NULL));
    }
    img_foreach (const ImgSyncPair *, pair, setup->pairs) {
        if (left_out->len > 0 && !img_layout_is_address(pair->to->host))
            return img_fail_null(
                error, IMG_ERROR_INVALID,
                "--without is for exports: the target must be oci:DIR or oci-archive:FILE");
    }
    return g_steal_pointer(&left_out);
}

static Setup setup_start(ImgHosts *hosts, ImgTask *task, const ImgSyncRequest *request)
{
    return (Setup){hosts,
                   task,
                   request,
                   request->folder,
                   img_map_new_of(img_layout_free),
                   img_array_new(img_sync_pair_free)};
}

static void setup_clear(Setup *setup)
{
    img_array_free(setup->pairs);
    img_map_free(setup->layouts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Setup, setup_clear)

char *img_sync_request_sources(ImgHosts *hosts, ImgTask *task, const ImgSyncRequest *request,
                               GError **error)
{
    g_auto(Setup) setup = setup_start(hosts, task, request);
    if (!add_jobs(&setup, error))
        return NULL;
    g_autoptr(ImgList) sources = img_list_new();
    img_foreach (const ImgSyncPair *, pair, setup.pairs) {
        g_autoptr(ImgMap) digests = img_sync_source(task, pair, error);
        if (!digests)
            return NULL;
        g_ptr_array_add(sources, img_canonical("%m", digests));
    }
    return img_list_join(sources, ",");
}

gboolean img_sync_request_run(ImgHosts *hosts, ImgTask *parent, const ImgSyncRequest *request,
                              ImgSyncResult **result, GError **error)
{
    g_autoptr(ImgTask) task = img_task_child(parent, "sync", 0);
    g_auto(Setup) setup = setup_start(hosts, task, request);
    if (!add_jobs(&setup, error))
        return FALSE;
    g_autoptr(GPtrArray) left_out = open_left_out(&setup, error);
    if (!left_out || !img_gate_enter(hosts->syncs, task, error))
        return FALSE;

    img_task_say(task, IMG_EVENT_STAGE, request->check ? "compare" : "copy");
    *result = img_sync_run(task, setup.pairs, left_out, request->check || request->dry_run);
    img_gate_leave(hosts->syncs);
    img_task_say(task, IMG_EVENT_DONE, "done");
    img_map_each (setup.layouts, layout) {
        if (!img_layout_finish(layout->item, error))
            return FALSE;
    }
    return TRUE;
}
