#include "pipeline/session.h"

#include "config/lockfile.h"
#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "engine/endpoint.h"
#include "engine/images.h"
#include "engine/storage.h"
#include "registry/registry.h"
#include "verify/attach.h"

#include <unistd.h>

#define MIN_FREE_DISK ((gint64)5 << 30)

enum { DEFAULT_JOBS = 2, CONNECT_ATTEMPTS = 3 };

typedef struct {
    ImgSession *session;
    ImgEngineRole role;
    const char *subject, *platform;
} Need;

ImgSession *img_session_new(const ImgWorkspace *workspace, const json_t *request,
                            const ImgShared *shared, GError **error)
{
    json_t *lock = img_lockfile_load(workspace, error);
    if (!lock)
        return NULL;
    ImgSession *session = g_new0(ImgSession, 1);
    session->workspace = workspace;
    session->request = request;
    session->lock = lock;
    session->registry = img_registry_new(json_object_get(workspace->settings, "registries"));
    session->resolver = img_resolver_new(workspace, session->registry);
    session->once = img_once_new();
    /* A job that waited in a queue, or was resumed, is as old as the workspace that it was given.
     */
    session->started = img_clock_now();
    if (img_json_int(request, "submitted"))
        session->started = MIN(session->started, img_json_int(request, "submitted"));
    session->stamp = img_stamp_new(session->started);
    session->rank =
        json_object_get(request, "stale")
            ? img_stamp_new(MIN(session->started, img_json_int(request, "stale", "since")))
            : g_strdup(session->stamp);
    session->gpu_policy =
        img_text_or(img_json_text(request, "gpu"),
                    img_text_or(img_json_text(workspace->settings, "gpu"), "auto"));
    session->owner = shared ? g_strdup(shared->owner)
                            : g_strdup_printf("imgctl %s %d", g_get_host_name(), getpid());
    session->log_folder = shared ? g_strdup(shared->log_folder)
                                 : g_build_filename(g_get_user_state_dir(), "imgctl", "logs", NULL);
    session->shares_gates = shared != NULL;
    session->builds =
        shared ? shared->builds
               : img_gate_new(img_json_int(request, "jobs") > 0 ? img_json_int(request, "jobs")
                                                                : DEFAULT_JOBS);
    session->gpu_turns = shared ? shared->gpu_turns : img_gate_new(1);
    session->syncs = shared ? shared->syncs : img_gate_new(1);
    session->containers = img_gate_new(g_get_num_processors() + 1);
    /* The engine uploads a layer once per repository unless an earlier push has finished with it.
     */
    session->pushes = img_gate_new(1);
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
    img_gate_free(session->pushes);
    img_engine_free(session->engines[IMG_BUILD_ENGINE]);
    img_engine_free(session->engines[IMG_TEST_ENGINE]);
    img_once_free(session->once);
    img_resolver_free(session->resolver);
    img_registry_free(session->registry);
    json_decref(session->lock);
    g_free(session->owner);
    g_free(session->log_folder);
    g_free(session->stamp);
    g_free(session->rank);
    g_free(session);
}

gboolean img_session_tests_elsewhere(const ImgSession *session)
{
    return json_object_get(session->workspace->settings, "test_engine") != NULL;
}

static json_t *need_once(ImgTask *task, const char *kind, Need need, ImgOnceWork work,
                         GError **error)
{
    if (!img_session_tests_elsewhere(need.session))
        need.role = IMG_BUILD_ENGINE;
    g_autofree char *key = g_strdup_printf("%s %d %s", kind, need.role, need.subject);
    return img_once(need.session->once, key, task, work, &need, (GDestroyNotify)json_decref, error);
}

static gpointer connect_engine(ImgTask *task, void *data, GError **error)
{
    const Need *need = data;
    g_autoptr(json_t) endpoint =
        need->role == IMG_TEST_ENGINE
            ? json_incref(json_object_get(need->session->workspace->settings, "test_engine"))
            : img_endpoint_find(error);
    if (!endpoint)
        return NULL;
    g_autoptr(GError) cause = NULL;
    ImgRetry retry = {.attempts = CONNECT_ATTEMPTS};
    do {
        need->session->engines[need->role] = img_engine_connect(task, endpoint, &cause);
    } while (img_retry_again(&retry, task, &cause));
    return cause ? img_pass_on_null(error, cause) : json_integer(need->role);
}

ImgEngine *img_session_engine(ImgSession *session, ImgTask *task, ImgEngineRole role,
                              GError **error)
{
    const json_t *index =
        need_once(task, "engine", (Need){session, role, .subject = ""}, connect_engine, error);
    return index ? session->engines[json_integer_value(index)] : NULL;
}

static gpointer find_gpu(ImgTask *task, void *data, GError **error)
{
    const Need *need = data;
    ImgSession *session = need->session;
    if (img_text_is(session->gpu_policy, "off"))
        return json_pack("{ss}", "why_not", "gpu is off");
    ImgEngine *engine = img_session_engine(session, task, need->role, error);
    const json_t *settings = session->workspace->settings;
    ImgGpuChoice choice = {
        img_json_text(settings, "gpu_attach"),
        img_text_or(g_getenv("IMGCTL_GPU_DEVICE"), img_json_text(settings, "gpu_device")),
        img_text_is(need->subject, "rocm")};
    return engine ? img_attach_find(engine, task, &choice, session->owner, error) : NULL;
}

const json_t *img_session_gpu(ImgSession *session, ImgTask *task, ImgEngineRole role,
                              const ImgSpec *spec, GError **error)
{
    return need_once(
        task, "gpu",
        (Need){session, role, .subject = img_spec_version(spec, "rocm") ? "rocm" : "cuda"},
        find_gpu, error);
}

static gpointer pull(ImgTask *task, void *data, GError **error)
{
    const Need *need = data;
    ImgEngine *engine = img_session_engine(need->session, task, need->role, error);
    return engine ? img_image_obtain(engine, need->session->registry, task, need->subject,
                                     need->platform, error)
                  : NULL;
}

const json_t *img_session_pull(ImgSession *session, ImgTask *task, ImgEngineRole role,
                               const char *image, const char *platform, GError **error)
{
    return need_once(task, "pull", (Need){session, role, image, platform}, pull, error);
}

static gpointer list_tags(ImgTask *task, void *data, GError **error)
{
    const Need *need = data;
    img_registry_note_own(need->session->registry, need->subject);
    g_autoptr(json_t) tags = img_registry_tags(need->session->registry, task, need->subject, error);
    return tags ? img_json_sorted(tags, strcmp) : NULL;
}

/* Those of the @sorted tags that start with @prefix. A shared repository may have 100,000. */
static json_t *find_with_prefix(const json_t *sorted, const char *prefix)
{
    gsize low = 0, high = json_array_size(sorted);
    while (low < high) {
        gsize middle = low + (high - low) / 2;
        if (strcmp(json_string_value(json_array_get(sorted, middle)), prefix) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    json_t *found = json_array();
    for (const char *tag; (tag = json_string_value(json_array_get(sorted, low))); low++) {
        if (!g_str_has_prefix(tag, prefix))
            break;
        img_json_add(found, tag);
    }
    return found;
}

ImgShelf *img_session_shelf(ImgSession *session, ImgTask *task, const char *name, GError **error)
{
    g_autoptr(ImgShelf) shelf = img_shelf_new(session->workspace, name, error);
    if (!shelf)
        return NULL;
    const json_t *tags =
        need_once(task, "tags", (Need){session, .subject = shelf->repository}, list_tags, error);
    if (!tags)
        return NULL;
    g_autoptr(json_t) own = find_with_prefix(tags, shelf->prefix);
    img_shelf_read(shelf, own);
    return g_steal_pointer(&shelf);
}

gint64 img_session_max_age(const ImgSession *session)
{
    return img_units_seconds(img_json_text(session->workspace->settings, "nightly", "max_age"), -1);
}

gboolean img_session_too_old(const ImgSession *session, gint64 made)
{
    gint64 max_age = img_session_max_age(session);
    if (max_age < 0)
        return FALSE;
    /* What a wrong clock dated far ahead would otherwise never be renewed. */
    return (session->started - made) / G_USEC_PER_SEC > max_age ||
           (made - img_clock_now()) / G_USEC_PER_SEC > max_age;
}

gint64 img_session_free_disk(ImgSession *session, ImgTask *task)
{
    ImgEngine *engine = img_session_engine(session, task, IMG_BUILD_ENGINE, NULL);
    return engine ? img_storage_free(engine, task) : -1;
}

gboolean img_session_check_disk(ImgSession *session, ImgTask *task, GError **error)
{
    gint64 left = img_session_free_disk(session, task);
    gint64 wanted = img_units_number(
        img_json_text(session->workspace->settings, "build", "min_free_disk"), MIN_FREE_DISK);
    if (left < 0 || left >= wanted)
        return TRUE;
    g_autofree char *size = g_format_size_full(wanted, G_FORMAT_SIZE_IEC_UNITS);
    return img_fail(
        error, IMG_ERROR_UNAVAILABLE,
        "the engine's disk has less than %s free; run 'imgctl prune', or lower build.min_free_disk",
        size);
}

void img_session_start_log(const ImgSession *session, ImgTask *task, const char *subject,
                           json_t *result)
{
    g_autofree char *stem = g_strcanon(g_strndup(subject, IMG_NAME_LIMIT),
                                       G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
    g_autofree char *path =
        g_strdup_printf("%s/%s-%s.log", session->log_folder, stem, session->stamp);
    g_autoptr(GError) cause = NULL;
    if (img_task_log_to(task, path, &cause))
        img_json_set(result, "log", path);
    else
        img_task_say(task, IMG_EVENT_NOTE, "%s", cause->message);
}
