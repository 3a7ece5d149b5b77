#include "pipeline/session.h"

#include "core/clock.h"
#include "core/text.h"
#include "engine/storage.h"
#include "ledger/action.h"
#include "oci/ref.h"
#include "pipeline/emulation.h"
#include "registry/image.h"
#include "registry/registry.h"
#include "spec/platforms.h"

#include <unistd.h>

enum { DEFAULT_JOBS = 2, CONNECT_ATTEMPTS = 3, UPLOADS = 8 };

typedef struct {
    ImgSession *session;
    ImgEngineRole role;
    const char *subject;
    const ImgPlatform *platform;
} Need;

/* A job that waited in a queue, or was resumed, is as old as the workspace that it was given. */
static ImgRun start_run(const ImgSessionOptions *options)
{
    ImgRun run = {.started = img_clock_now(), .is_stale = options->is_stale};
    if (options->submitted)
        run.started = MIN(run.started, options->submitted);
    g_autofree char *stamp = img_stamp_new(run.started);
    g_autofree char *of_catalog = img_stamp_new(MIN(run.started, options->stale_since));
    g_strlcpy(run.stamp, stamp, sizeof run.stamp);
    g_strlcpy(run.rank, run.is_stale ? of_catalog : stamp, sizeof run.rank);
    return run;
}

static void join_daemon(ImgSession *session, const ImgShared *shared)
{
    session->owner = g_strdup(shared->owner);
    session->log_folder = g_strdup(shared->log_folder);
    session->shares_gates = TRUE;
    session->builds = shared->builds;
    session->gpu_turns = shared->gpu_turns;
    session->syncs = shared->syncs;
}

static void stand_alone(ImgSession *session)
{
    session->owner = g_strdup_printf("imgctl %s %d", g_get_host_name(), getpid());
    g_autofree char *usual = g_build_filename(g_get_home_dir(), ".local", "state", NULL);
    const char *state = img_text_or(g_getenv("XDG_STATE_HOME"), usual);
    session->log_folder = g_build_filename(state, "imgctl", "logs", NULL);
    session->builds =
        img_gate_new(session->options.jobs > 0 ? session->options.jobs : DEFAULT_JOBS);
    session->gpu_turns = img_gate_new(1);
    session->syncs = img_gate_new(1);
}

ImgSession *img_session_new(const ImgWorkspace *workspace, const ImgSessionOptions *options,
                            const ImgShared *shared, GError **error)
{
    g_autoptr(GPtrArray) platforms = img_platforms_read(options->platforms, error);
    if (!platforms)
        return NULL;
    ImgLock *lock = options->without_lock ? img_map_new() : img_lock_load(workspace->root, error);
    if (!lock)
        return NULL;

    ImgSession *session = g_new0(ImgSession, 1);
    session->workspace = workspace;
    session->options = *options;
    session->gpu_policy = options->overrides_gpu ? options->gpu : workspace->settings->gpu;
    session->run = start_run(options);
    session->lock = lock;
    session->platforms = g_steal_pointer(&platforms);
    session->registry = img_registry_new(workspace->settings->registries);
    session->resolver = img_resolver_new(workspace, session->registry);
    session->checks_hasher = img_checks_hasher_new(workspace, session->gpu_policy == IMG_GPU_OFF);
    session->once = img_once_new();
    session->containers = img_gate_new(g_get_num_processors() + 1);
    /* The engine uploads a layer once per repository unless an earlier push has finished with it.
     */
    session->engine_pushes = img_gate_new(1);
    /* A layer is compressed on all cores. With gzip, a second fills the gaps that reading leaves.
     */
    ImgCompression compression = workspace->settings->compression;
    session->packing = (ImgPacking){compression, img_gate_new(compression == IMG_GZIP ? 2 : 1)};
    guint connections = img_session_connections(session);
    session->uploads = img_gate_new(connections > 0 ? MIN(connections, UPLOADS) : UPLOADS);
    session->loads = img_loads_new();
    if (shared)
        join_daemon(session, shared);
    else
        stand_alone(session);
    session->extractor = img_extractor_new(session->owner);
    return session;
}

void img_session_free(ImgSession *session)
{
    if (!session)
        return;
    if (!session->shares_gates) {
        img_gate_free(session->builds);
        img_gate_free(session->gpu_turns);
        img_gate_free(session->syncs);
    }
    img_gate_free(session->containers);
    img_gate_free(session->packing.turns);
    img_gate_free(session->uploads);
    img_gate_free(session->engine_pushes);
    img_extractor_free(session->extractor);
    img_loads_free(session->loads);
    img_once_free(session->once);
    img_checks_hasher_free(session->checks_hasher);
    img_resolver_free(session->resolver);
    img_registry_free(session->registry);
    img_map_free(session->lock);
    img_array_free(session->platforms);
    g_free(session->owner);
    g_free(session->log_folder);
    g_free(session);
}

gboolean img_session_one_platform(const ImgSession *session, const ImgPlatform **platform,
                                  GError **error)
{
    *platform = img_at(session->platforms, 0);
    return session->platforms->len <= 1 ||
           img_fail(error, IMG_ERROR_INVALID, "this command takes one --platform");
}

gboolean img_session_takes(const ImgSession *session, const ImgSpec *spec)
{
    if (img_list_has(session->implied, spec->name) && !img_list_has(session->needed, spec->id))
        return FALSE;
    return img_platforms_include(session->platforms, spec->platform);
}

gboolean img_session_rebuilds(const ImgSession *session, const ImgSpec *spec)
{
    return session->options.rebuild && img_session_takes(session, spec) &&
           !img_list_has(session->implied, spec->name);
}

/* NULL for the engine that the docker command would use. */
static const ImgEndpoint *find_endpoint(const ImgSession *session, ImgEngineRole role,
                                        const ImgPlatform *platform)
{
    const ImgSettings *settings = session->workspace->settings;
    g_autofree char *name = img_platform_format(platform);
    const ImgEndpoint *own = img_map_find(settings->engines, name);
    if (own)
        return own;
    return role == IMG_TEST_ENGINE && settings->test_engine.host ? &settings->test_engine : NULL;
}

gboolean img_session_tests_elsewhere(const ImgSession *session, const ImgPlatform *platform)
{
    return find_endpoint(session, IMG_TEST_ENGINE, platform) !=
           find_endpoint(session, IMG_BUILD_ENGINE, platform);
}

static gpointer need_once(ImgTask *task, const char *kind, Need need, ImgOnceWork work,
                          GDestroyNotify result_free, GError **error)
{
    const ImgEndpoint *endpoint = find_endpoint(need.session, need.role, need.platform);
    g_autofree char *key = g_strjoin(" ", kind, endpoint ? endpoint->host : "", need.subject, NULL);
    return img_once(need.session->once, key, task, work, &need, result_free, error);
}

static ImgEngine *connect_patiently(ImgTask *task, const ImgEndpoint *endpoint, GError **error)
{
    g_autoptr(GError) cause = NULL;
    ImgRetry retry = {.attempts = CONNECT_ATTEMPTS};
    do {
        ImgEngine *engine = img_engine_connect(task, endpoint, &cause);
        if (engine)
            return engine;
    } while (img_retry_again(&retry, task, &cause));
    return img_pass_on_null(error, cause);
}

static gpointer connect_engine(ImgTask *task, void *data, GError **error)
{
    const Need *need = data;
    const ImgEndpoint *named = find_endpoint(need->session, need->role, need->platform);
    if (named)
        return connect_patiently(task, named, error);
    g_autoptr(ImgEndpoint) endpoint = img_endpoint_find(error);
    if (!endpoint)
        return NULL;
    return connect_patiently(task, endpoint, error);
}

ImgEngine *img_session_engine(ImgSession *session, ImgTask *task, ImgEngineRole role,
                              const ImgPlatform *platform, GError **error)
{
    return need_once(task, "engine", (Need){session, role, "", platform}, connect_engine,
                     (GDestroyNotify)img_engine_free, error);
}

static gpointer find_gpu(ImgTask *task, void *data, GError **error)
{
    const Need *need = data;
    ImgSession *session = need->session;
    if (session->gpu_policy == IMG_GPU_OFF)
        return img_gpu_access_new_none("gpu is off");
    ImgEngine *engine = img_session_engine(session, task, need->role, need->platform, error);
    if (!engine)
        return NULL;
    if (img_text_is(need->subject, "emulated"))
        return img_gpu_access_new_none("the engine emulates its processor");
    const ImgSettings *settings = session->workspace->settings;
    ImgGpuChoice choice = {settings->gpu_attach,
                           img_text_or(g_getenv("IMGCTL_GPU_DEVICE"), settings->gpu_device),
                           img_text_is(need->subject, "rocm")};
    return img_attach_find(engine, task, &choice, session->owner, error);
}

const ImgGpuAccess *img_session_gpu(ImgSession *session, ImgTask *task, ImgEngineRole role,
                                    const ImgPlatform *platform, const ImgSpec *spec,
                                    GError **error)
{
    Need need = {session, role, img_spec_version(spec, "rocm") ? "rocm" : "cuda", platform};
    gboolean may_matter = platform && session->gpu_policy != IMG_GPU_OFF;
    ImgEngine *engine =
        may_matter ? img_session_engine(session, task, role, platform, error) : NULL;
    if (may_matter && !engine)
        return NULL;
    if (engine && img_emulation_is_needed(engine, task, img_platforms_arch(platform)))
        need.subject = "emulated";
    return need_once(task, "gpu", need, find_gpu, (GDestroyNotify)img_gpu_access_free, error);
}

static gpointer pull(ImgTask *task, void *data, GError **error)
{
    const Need *need = data;
    ImgEngine *engine = img_session_engine(need->session, task, need->role, need->platform, error);
    if (!engine)
        return NULL;
    return img_image_obtain(engine, need->session->registry, task, need->subject, need->platform,
                            error);
}

const ImgLocalImage *img_session_pull(ImgSession *session, ImgTask *task, ImgEngineRole role,
                                      const char *image, const ImgPlatform *platform,
                                      GError **error)
{
    return need_once(task, "pull", (Need){session, role, image, platform}, pull,
                     (GDestroyNotify)img_local_image_free, error);
}

static gpointer fetch_stack(ImgTask *task, void *data, GError **error)
{
    const Need *need = data;
    g_autoptr(ImgRef) ref = img_ref_parse(need->subject, error);
    if (!ref)
        return NULL;
    return img_registry_stack(need->session->registry, task, ref->repository, ref->digest, NULL,
                              error);
}

const ImgStack *img_session_base(ImgSession *session, ImgTask *task, const ImgPin *pin,
                                 GError **error)
{
    if (pin->local)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s is not published", pin->ref);
    g_autofree char *source = img_pin_source(session->workspace->settings, pin);
    return need_once(task, "stack", (Need){session, .subject = source}, fetch_stack,
                     (GDestroyNotify)img_stack_free, error);
}

static gpointer list_tags(ImgTask *task, void *data, GError **error)
{
    const Need *need = data;
    img_registry_note_own(need->session->registry, need->subject);
    g_autoptr(ImgList) tags =
        img_registry_tags(need->session->registry, task, need->subject, error);
    if (!tags)
        return NULL;
    return img_list_sorted(tags, strcmp);
}

const ImgList *img_session_tags(const ImgSession *session, ImgTask *task, const char *repository,
                                GError **error)
{
    return need_once(task, "tags", (Need){(ImgSession *)session, .subject = repository}, list_tags,
                     (GDestroyNotify)img_array_free, error);
}

/* Those of the @sorted tags that start with @prefix. A shared repository may have 100,000. */
static ImgList *find_with_prefix(const ImgList *sorted, const char *prefix)
{
    gsize low = 0, high = sorted->len;
    while (low < high) {
        gsize middle = low + (high - low) / 2;
        if (strcmp(sorted->pdata[middle], prefix) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    ImgList *found = img_list_new();
    for (; low < sorted->len && g_str_has_prefix(sorted->pdata[low], prefix); low++)
        img_list_add(found, sorted->pdata[low]);
    return found;
}

ImgPublished *img_session_published(ImgSession *session, ImgTask *task, const char *name,
                                    GError **error)
{
    ImgDestination *destination = img_destination_new(session->workspace->settings, name, error);
    if (!destination)
        return NULL;
    g_autoptr(ImgPublished) published = img_published_new(session->registry, destination);
    const ImgList *tags = img_session_tags(session, task, destination->repository, error);
    if (!tags)
        return NULL;
    g_autoptr(ImgList) own = find_with_prefix(tags, destination->prefix);
    img_ledger_read(published->ledger, own, destination->prefix);
    return g_steal_pointer(&published);
}

guint img_session_connections(const ImgSession *session)
{
    g_autoptr(ImgDestination) any = img_destination_new(session->workspace->settings, "any", NULL);
    return any ? img_registry_connections(session->registry, any->repository) : 0;
}

gboolean img_session_too_old(const ImgSession *session, gint64 made)
{
    return img_action_is_too_old(made, session->workspace->settings->nightly.max_age,
                                 session->run.started, img_clock_now());
}

gint64 img_session_free_disk(ImgSession *session, ImgTask *task, const ImgPlatform *platform)
{
    ImgEngine *engine = img_session_engine(session, task, IMG_BUILD_ENGINE, platform, NULL);
    if (!engine)
        return -1;
    return img_storage_free(engine, task);
}

gboolean img_session_check_disk(ImgSession *session, ImgTask *task, const ImgPlatform *platform,
                                GError **error)
{
    gint64 left = img_session_free_disk(session, task, platform);
    gint64 wanted = session->workspace->settings->build.min_free_disk;
    if (left < 0 || left >= wanted)
        return TRUE;
    g_autofree char *size = g_format_size_full(wanted, G_FORMAT_SIZE_IEC_UNITS);
    return img_fail(
        error, IMG_ERROR_UNAVAILABLE,
        "the engine's disk has less than %s free; run 'imgctl prune', or lower build.min_free_disk",
        size);
}

char *img_session_start_log(const ImgSession *session, ImgTask *task, const char *subject)
{
    g_autofree char *stem = g_strcanon(g_strndup(subject, IMG_NAME_LIMIT),
                                       G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
    g_autofree char *path =
        g_strdup_printf("%s/%s-%s.log", session->log_folder, stem, session->run.stamp);
    g_autoptr(GError) cause = NULL;
    if (img_task_log_to(task, path, &cause))
        return g_steal_pointer(&path);
    img_task_say(task, IMG_EVENT_NOTE, "%s", cause->message);
    return NULL;
}
