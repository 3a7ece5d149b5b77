/* `sync`: from addresses and the catalog's jobs to pairs of stores. */
#include "sync/sync.h"
#include "core/digest.h"
#include "core/text.h"
#include "manage/manage.h"
#include "oci/ref.h"
#include "pipeline/survey.h"
#include "sync/filter.h"
#include "sync/layout.h"

typedef struct {
    ImgSession *session;
    ImgTask *task;
    const char *folder;  /* What relative paths start from. */
    GHashTable *layouts; /* "address" -> ImgLayout, so that jobs with one target share it. */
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
        if (!g_hash_table_contains(setup->layouts, key))
            g_hash_table_insert(setup->layouts, g_strdup(key), g_steal_pointer(&opened));
        end->layout = g_hash_table_lookup(setup->layouts, key);
        return TRUE;
    }
    if (img_text_matches("\\.{0,2}/.*|[^:]*\\.tar", address))
        return img_fail(error, IMG_ERROR_INVALID,
                        "'%s' looks like a path: write oci-archive:FILE or oci:DIR", address);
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
    return ref ? img_store_in_registry(setup->session->registry, ref->repository) : NULL;
}

/* Takes @from and @tags. */
static gboolean add_pair(Setup *setup, ImgStore *from, const End *target, const char *name,
                         json_t *job, json_t *tags, GError **error)
{
    ImgStore *to = open_store(setup, target, name, error);
    g_ptr_array_add(setup->pairs, img_sync_pair_new(from, to, job, tags));
    return to != NULL;
}

/* The list may be older than a first promotion. */
static gboolean look_for_latest(const Setup *setup, ImgShelf *shelf, GError **error)
{
    if (img_json_has(shelf->tags, "latest"))
        return TRUE;
    g_autofree char *tag = img_shelf_tag(shelf, "latest", NULL, NULL);
    ImgSurvey survey = {setup->session->registry, setup->task, .shelf = shelf};
    g_autofree char *digest = img_survey_tag(&survey, tag, error);
    return digest != NULL;
}

/* What is promoted is `latest` and each <key>. They keep their names, and so their place in a
 * shared repository. */
static gboolean add_catalog(Setup *setup, const End *target, json_t *job, GError **error)
{
    json_t *shared = NULL;
    img_json_each_member (setup->session->workspace->catalog->entries, name, entry) {
        g_autoptr(ImgShelf) shelf = img_session_shelf(setup->session, setup->task, name, error);
        if (!shelf || !look_for_latest(setup, shelf, error))
            return FALSE;
        g_autoptr(json_t) taken = img_filter_tags(shelf->tags, job, error);
        if (!taken)
            return FALSE;
        g_autoptr(json_t) tags = json_object();
        img_json_each (taken, each) {
            g_autofree char *tag = img_shelf_tag(shelf, json_string_value(each), NULL, NULL);
            if (img_text_is(json_string_value(each), "latest") ||
                img_shelf_newest(shelf, json_string_value(each)))
                img_json_set(tags, tag, tag);
        }
        if (!img_json_has(shelf->tags, "latest"))
            img_task_say(setup->task, IMG_EVENT_NOTE,
                         "%s has no `latest` to copy: it has not been promoted", name);
        /* A shared repository is one pair, so that it is listed once. */
        if (shared) {
            json_object_update(shared, tags);
            continue;
        }
        if (*shelf->prefix && json_object_size(tags) > 0)
            shared = tags;
        if (json_object_size(tags) > 0 &&
            !add_pair(setup, img_store_in_registry(setup->session->registry, shelf->repository),
                      target, *shelf->prefix ? "" : name, job, g_steal_pointer(&tags), error))
            return FALSE;
    }
    return TRUE;
}

static gboolean add_job(Setup *setup, json_t *job, GError **error)
{
    g_auto(End) source = {0}, target = {0};
    gboolean whole_catalog = img_json_is(job, "from", "catalog");
    g_autoptr(json_t) trial = img_filter_tags(NULL, job, error);
    if (!trial ||
        (!whole_catalog && !read_end(setup, img_json_text(job, "from"), FALSE, &source, error)) ||
        !read_end(setup, img_json_text(job, "to"), TRUE, &target, error))
        return FALSE;
    img_json_each (json_object_get(job, "platforms"), platform) {
        if (!img_text_matches("\\w+/\\w+(/\\w+)?", json_string_value(platform)))
            return img_fail(error, IMG_ERROR_INVALID, "'%s' is not a platform such as linux/amd64",
                            json_string_value(platform));
    }
    if (target.version && !source.version)
        return img_fail(error, IMG_ERROR_INVALID, "'%s' names one tag, but the source names none",
                        img_json_text(job, "to"));
    if (target.layout && !target.version && img_digest_is_valid(source.version))
        return img_fail(error, IMG_ERROR_INVALID,
                        "an export files its images by tag, so give this one a tag: %s:TAG",
                        img_json_text(job, "to"));
    if (whole_catalog)
        return add_catalog(setup, &target, job, error);
    g_autoptr(json_t) names =
        source.layout && !source.version ? img_layout_names(source.layout) : json_array();
    if (json_array_size(names) == 0)
        img_json_add(names, "");
    img_json_each (names, name) {
        json_t *tags = source.version ? json_pack("{ss}", source.version,
                                                  img_text_or(target.version, source.version))
                                      : NULL;
        if (!add_pair(setup, open_store(setup, &source, json_string_value(name), NULL), &target,
                      json_string_value(name), job, tags, error))
            return FALSE;
    }
    return TRUE;
}

/* The command line's filters replace a job's own. */
static json_t *with_options(const json_t *job, const json_t *request)
{
    static const char *const options[][2] = {{"tag", "tags"},
                                             {"exclude", "exclude"},
                                             {"regex", "regex"},
                                             {"versions", "versions"},
                                             {"platform", "platforms"}};
    json_t *merged = json_copy((json_t *)job);
    for (gsize i = 0; i < G_N_ELEMENTS(options); i++)
        json_object_set(merged, options[i][1], json_object_get(request, options[i][0]));
    if (img_json_flag(request, "no_referrers"))
        img_json_set(merged, "referrers", "false");
    return merged;
}

char *img_manage_job_name(const json_t *job, gsize index)
{
    return img_json_text(job, "name") ? g_strdup(img_json_text(job, "name"))
                                      : g_strdup_printf("%zu", index + 1);
}

static json_t *choose_jobs(Setup *setup, GError **error)
{
    const ImgSession *session = setup->session;
    const char *first = img_command_argument(session, 0),
               *second = img_command_argument(session, 1);
    if (second)
        return json_pack("[{ss ss}]", "from", first, "to", second);
    setup->folder = session->workspace->home;
    g_autoptr(json_t) chosen = json_array(), names = json_array();
    img_json_each (json_object_get(session->workspace->settings, "sync"), job) {
        g_autofree char *name = img_manage_job_name(job, job_index);
        img_json_add(names, name);
        if (!first || img_text_is(first, name))
            json_array_append(chosen, job);
    }
    g_autofree char *list = img_json_join(names, ", ");
    if (json_array_size(chosen) == 0)
        return img_fail_null(
            error, IMG_ERROR_INVALID,
            "give a source and a target, or a job under `sync:` in the catalog, which has %s",
            img_text_or(list, "none"));
    return g_steal_pointer(&chosen);
}

static gboolean open_left_out(Setup *setup, GPtrArray *left_out, GError **error)
{
    img_json_each (json_object_get(setup->session->request, "without"), address) {
        g_auto(End) earlier = {0};
        if (!read_end(setup, json_string_value(address), FALSE, &earlier, error))
            return FALSE;
        g_ptr_array_add(left_out, open_store(setup, &earlier, "", NULL));
    }
    for (guint i = 0; left_out->len > 0 && i < setup->pairs->len; i++) {
        if (!img_layout_is_address(((ImgSyncPair *)setup->pairs->pdata[i])->to->host))
            return img_fail(
                error, IMG_ERROR_INVALID,
                "--without is for exports: the target must be oci:DIR or oci-archive:FILE");
    }
    return TRUE;
}

static Setup setup_start(ImgSession *session, ImgTask *task)
{
    return (Setup){
        session, task, img_json_text(session->request, "cwd"),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)img_layout_free),
        g_ptr_array_new_with_free_func((GDestroyNotify)img_sync_pair_free)};
}

static void setup_clear(Setup *setup)
{
    g_ptr_array_unref(setup->pairs);
    g_hash_table_unref(setup->layouts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Setup, setup_clear)

static gboolean add_jobs(Setup *setup, GError **error)
{
    g_autoptr(json_t) jobs = choose_jobs(setup, error);
    img_json_each (jobs, written) {
        g_autoptr(json_t) job = with_options(written, setup->session->request);
        if (!add_job(setup, job, error))
            return FALSE;
    }
    setup->folder = img_json_text(setup->session->request, "cwd");
    return jobs != NULL;
}

gboolean img_manage_sync_sources(ImgSession *session, ImgTask *task, json_t *result, GError **error)
{
    g_auto(Setup) setup = setup_start(session, task);
    if (!add_jobs(&setup, error))
        return FALSE;
    json_t *sources = img_sync_sources(task, setup.pairs, error);
    json_object_set_new(result, "sources", sources);
    return sources != NULL;
}

gboolean img_command_sync(ImgSession *session, ImgTask *parent, json_t *result, GError **error)
{
    json_object_update_new(result,
                           json_pack("{si si si}", "copied", 0, "unchanged", 0, "failed", 0));
    g_autoptr(ImgTask) task = img_task_child(parent, "sync", 0);
    g_auto(Setup) setup = setup_start(session, task);
    g_autoptr(GPtrArray) left_out = g_ptr_array_new_with_free_func((GDestroyNotify)img_store_free);
    if (!add_jobs(&setup, error) || !open_left_out(&setup, left_out, error) ||
        !img_gate_enter(session->syncs, task, error))
        return FALSE;

    gboolean checking = img_json_flag(session->request, "check");
    img_task_say(task, IMG_EVENT_STAGE, checking ? "compare" : "copy");
    img_sync_run(task, setup.pairs, left_out,
                 checking || img_json_flag(session->request, "dry_run"), result);
    img_gate_leave(session->syncs);
    img_task_say(task, IMG_EVENT_DONE, "done");
    if (checking && img_json_int(result, "pending") > 0 &&
        img_json_int(result, "status") == IMG_STATUS_OK)
        json_object_set_new(result, "status", json_integer(IMG_STATUS_FAILED));
    g_autoptr(GList) opened = g_hash_table_get_values(setup.layouts);
    for (const GList *each = opened; each; each = each->next) {
        if (!img_layout_finish(each->data, error))
            return FALSE;
    }
    return TRUE;
}
