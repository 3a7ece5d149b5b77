#include "hosts/hosts.h"

#include "core/text.h"
#include "engine/container.h"
#include "engine/fault.h"
#include "engine/storage.h"
#include "oci/ref.h"
#include "registry/image.h"
#include "registry/registry.h"
#include "spec/machines.h"
#include "spec/platforms.h"
#include "verify/probe.h"

#include <unistd.h>

enum { DEFAULT_JOBS = 2, CONNECT_ATTEMPTS = 3, UPLOADS = 8 };

gboolean img_emulation_is_needed(ImgEngine *engine, ImgTask *task, const char *arch)
{
    const ImgEngineInfo *info =
        img_text_or(arch, NULL) ? img_engine_info(engine, task, NULL) : NULL;
    return info && info->architecture && !img_text_is(img_probe_arch(info->architecture), arch);
}

typedef struct {
    ImgHosts *hosts;
    ImgEngine *engine;
    const ImgLocalImage *image;
    gboolean is_foreign;
} Trial;

static void take_line(const char *line, void *data)
{
    ((Trial *)data)->is_foreign |= img_fault_is(IMG_FAULT_FOREIGN_PROGRAM, line);
}

/* An image that has no shell proves nothing either way. */
static gpointer run_shell(ImgTask *task, void *data, GError **error)
{
    Trial *trial = data;
    g_autoptr(ImgList) command = img_list_of("/bin/sh", "-c", ":");
    ImgContainer container = {trial->image->id, trial->hosts->owner,      command,
                              .user = "0:0",    .take_output = take_line, .take_errors = take_line,
                              .data = trial};
    g_autoptr(GError) cause = NULL;
    if (img_container_run(trial->engine, task, &container, &cause) < 0)
        take_line(cause->message, trial);
    if (!trial->is_foreign)
        return img_task_check(task, error) ? IMG_ONCE_YES : NULL;
    return img_fail_null(error, IMG_ERROR_UNAVAILABLE,
                         "the engine at %s cannot run linux/%s. Name one that can under `engines`, "
                         "or install QEMU on its "
                         "machine, as Debian's qemu-user-static does",
                         img_engine_about(trial->engine)->host, trial->image->architecture);
}

gboolean img_emulation_try(ImgHosts *hosts, ImgEngine *engine, ImgTask *task,
                           const ImgLocalImage *image, GError **error)
{
    if (!img_emulation_is_needed(engine, task, img_probe_arch(image->architecture)))
        return TRUE;
    g_autofree char *key =
        g_strjoin(" ", "emulation", img_engine_about(engine)->host, image->id, NULL);
    return img_once(hosts->once, key, task, run_shell, &(Trial){hosts, engine, image, FALSE}, NULL,
                    error) != NULL;
}

typedef struct {
    ImgHosts *hosts;
    ImgEngineRole role;
    const char *subject;
    const ImgPlatform *platform;
    const ImgMachine *machine; /* Its engine takes the place of the role's. */
} Need;

static void join_daemon(ImgHosts *hosts, const ImgShared *shared)
{
    hosts->owner = g_strdup(shared->owner);
    hosts->log_folder = g_strdup(shared->log_folder);
    hosts->builds = shared->builds;
    hosts->gpu_turns = shared->gpu_turns;
    hosts->syncs = shared->syncs;
}

static void stand_alone(ImgHosts *hosts)
{
    hosts->owner = g_strdup_printf("imgctl %s %d", g_get_host_name(), getpid());
    g_autofree char *usual = g_build_filename(g_get_home_dir(), ".local", "state", NULL);
    const char *state = img_text_or(g_getenv("XDG_STATE_HOME"), usual);
    hosts->log_folder = g_build_filename(state, "imgctl", "logs", NULL);
    hosts->builds = img_gate_new(hosts->options.jobs > 0 ? hosts->options.jobs : DEFAULT_JOBS);
    hosts->gpu_turns = img_gate_new(1);
    hosts->syncs = img_gate_new(1);
}

static ImgMachine *describe_any_pod(const char *resource)
{
    ImgMachine *machine = img_machine_new("gpu");
    machine->test.reach = IMG_REACH_KUBERNETES;
    img_text_assign(&machine->test.kubernetes.resource, resource);
    machine->test.kubernetes.pull_secrets = img_list_of(IMG_PULL_SECRET);
    return machine;
}

ImgHosts *img_hosts_new(const ImgWorkspace *workspace, const ImgHostsOptions *options)
{
    ImgHosts *hosts = img_new(ImgHosts, .workspace = workspace, .options = *options);
    int policy = img_text_choice(IMG_GPU_POLICIES, options->gpu);
    hosts->gpu_policy = options->gpu ? (ImgGpuPolicy)MAX(policy, 0) : workspace->settings->gpu;
    hosts->registry = img_registry_new(workspace->settings->registries);
    hosts->resolver = img_resolver_new(workspace, hosts->registry);
    hosts->databases = img_databases_new(workspace->settings);
    hosts->checks_hasher = img_checks_hasher_new(workspace, hosts->gpu_policy == IMG_GPU_OFF);
    hosts->any_pod = options->gpu_pod ? describe_any_pod(options->gpu_pod) : NULL;
    hosts->once = img_once_new();
    hosts->containers = img_gate_new(g_get_num_processors() + 1);
    /* The engine uploads a layer once per repository unless an earlier push is done with it. */
    hosts->engine_pushes = img_gate_new(1);
    /* A layer is compressed on all cores. With gzip, a second fills the gaps in reading. */
    ImgCompression compression = workspace->settings->compression;
    hosts->packing = (ImgPacking){compression, img_gate_new(compression == IMG_GZIP ? 2 : 1)};
    guint connections = img_hosts_connections(hosts);
    hosts->uploads = img_gate_new(connections > 0 ? MIN(connections, UPLOADS) : UPLOADS);
    hosts->shelf = img_shelf_new(workspace->settings->build.cache_size);
    hosts->loads = img_loads_new(hosts->shelf);
    if (options->shared)
        join_daemon(hosts, options->shared);
    else
        stand_alone(hosts);
    hosts->extractor = img_extractor_new(hosts->owner);
    return hosts;
}

static gpointer make_turn(G_GNUC_UNUSED ImgTask *task, G_GNUC_UNUSED void *data,
                          G_GNUC_UNUSED GError **error)
{
    return img_gate_new(1);
}

ImgGate *img_hosts_turn(ImgHosts *hosts, const char *subject)
{
    g_autofree char *key = g_strconcat("turn ", subject, NULL);
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, 0);
    return img_once(hosts->once, key, task, make_turn, NULL, (GDestroyNotify)img_gate_free, NULL);
}

void img_hosts_free(ImgHosts *hosts)
{
    if (!hosts)
        return;
    if (!hosts->options.shared) {
        img_gate_free(hosts->builds);
        img_gate_free(hosts->gpu_turns);
        img_gate_free(hosts->syncs);
    }
    img_gate_free(hosts->containers);
    img_gate_free(hosts->packing.turns);
    img_gate_free(hosts->uploads);
    img_gate_free(hosts->engine_pushes);
    img_extractor_free(hosts->extractor);
    img_loads_free(hosts->loads);
    img_shelf_free(hosts->shelf);
    img_once_free(hosts->once);
    img_machine_free(hosts->any_pod);
    img_checks_hasher_free(hosts->checks_hasher);
    img_databases_free(hosts->databases);
    img_resolver_free(hosts->resolver);
    img_registry_free(hosts->registry);
    g_free(hosts->owner);
    g_free(hosts->log_folder);
    g_free(hosts);
}

/* NULL for the engine that the docker command would use. */
static const ImgEndpoint *find_endpoint(const ImgHosts *hosts, ImgEngineRole role,
                                        const ImgPlatform *platform)
{
    const ImgSettings *settings = hosts->workspace->settings;
    g_autofree char *name = img_platform_format(platform);
    const ImgEndpoint *own = img_map_find(settings->engines, name);
    if (own)
        return own;
    return role == IMG_TEST_ENGINE && settings->test_engine.host ? &settings->test_engine : NULL;
}

gboolean img_hosts_test_elsewhere(const ImgHosts *hosts, const ImgPlatform *platform)
{
    return find_endpoint(hosts, IMG_TEST_ENGINE, platform) !=
           find_endpoint(hosts, IMG_BUILD_ENGINE, platform);
}

static const ImgEndpoint *endpoint_of(const Need *need)
{
    if (need->machine)
        return &need->machine->test.engine;
    return find_endpoint(need->hosts, need->role, need->platform);
}

static gpointer need_once(ImgTask *task, const char *kind, Need need, ImgOnceWork work,
                          GDestroyNotify result_free, GError **error)
{
    const ImgEndpoint *endpoint = endpoint_of(&need);
    g_autofree char *key = g_strjoin(" ", kind, endpoint ? endpoint->host : "", need.subject,
                                     need.machine ? need.machine->name : NULL, NULL);
    return img_once(need.hosts->once, key, task, work, &need, result_free, error);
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
    const ImgEndpoint *named = endpoint_of(need);
    if (named)
        return connect_patiently(task, named, error);
    g_autoptr(ImgEndpoint) endpoint = img_endpoint_find(error);
    if (!endpoint)
        return NULL;
    return connect_patiently(task, endpoint, error);
}

ImgEngine *img_hosts_engine(ImgHosts *hosts, ImgTask *task, ImgEngineRole role,
                            const ImgPlatform *platform, GError **error)
{
    return need_once(task, "engine", (Need){hosts, role, "", .platform = platform}, connect_engine,
                     (GDestroyNotify)img_engine_free, error);
}

static gpointer find_gpu(ImgTask *task, void *data, GError **error)
{
    const Need *need = data;
    ImgHosts *hosts = need->hosts;
    if (hosts->gpu_policy == IMG_GPU_OFF)
        return img_gpu_access_new_none("gpu is off");
    ImgEngine *engine = img_hosts_engine(hosts, task, need->role, need->platform, error);
    if (!engine)
        return NULL;
    if (img_text_is(need->subject, "emulated"))
        return img_gpu_access_new_none("the engine emulates its processor");
    const ImgSettings *settings = hosts->workspace->settings;
    ImgGpuChoice choice = {settings->gpu_attach,
                           img_text_or(g_getenv("IMGCTL_GPU_DEVICE"), settings->gpu_device),
                           img_text_is(need->subject, "rocm")};
    return img_attach_find(engine, task, &choice, hosts->owner, error);
}

const ImgGpuAccess *img_hosts_gpu(ImgHosts *hosts, ImgTask *task, ImgEngineRole role,
                                  const ImgPlatform *platform, const ImgSpec *spec, GError **error)
{
    Need need = {hosts, role, img_spec_version(spec, "rocm") ? "rocm" : "cuda",
                 .platform = platform};
    gboolean may_matter = platform && hosts->gpu_policy != IMG_GPU_OFF;
    ImgEngine *engine = may_matter ? img_hosts_engine(hosts, task, role, platform, error) : NULL;
    if (may_matter && !engine)
        return NULL;
    if (engine && img_emulation_is_needed(engine, task, img_platforms_arch(platform)))
        need.subject = "emulated";
    return need_once(task, "gpu", need, find_gpu, (GDestroyNotify)img_gpu_access_free, error);
}

ImgEngine *img_hosts_machine_engine(ImgHosts *hosts, ImgTask *task, const ImgMachine *machine,
                                    GError **error)
{
    return need_once(task, "engine", (Need){hosts, .subject = "", .machine = machine},
                     connect_engine, (GDestroyNotify)img_engine_free, error);
}

static gpointer find_machines_gpu(ImgTask *task, void *data, GError **error)
{
    const Need *need = data;
    const ImgMachine *machine = need->machine;
    ImgEngine *engine = img_hosts_machine_engine(need->hosts, task, machine, error);
    if (!engine)
        return NULL;
    ImgGpuChoice choice = {machine->attach, machine->test.device, FALSE};
    if (choice.route == IMG_ROUTE_AUTO)
        choice.route = need->hosts->workspace->settings->gpu_attach;
    return img_attach_find(engine, task, &choice, need->hosts->owner, error);
}

const ImgGpuAccess *img_hosts_machine_gpu(ImgHosts *hosts, ImgTask *task, const ImgMachine *machine,
                                          GError **error)
{
    return need_once(task, "gpu", (Need){hosts, .subject = "cuda", .machine = machine},
                     find_machines_gpu, (GDestroyNotify)img_gpu_access_free, error);
}

GPtrArray *img_hosts_gating(const ImgHosts *hosts, const ImgSpec *spec)
{
    if (hosts->gpu_policy == IMG_GPU_OFF)
        return g_ptr_array_new();
    GPtrArray *gating = img_machines_gating(spec);
    if (gating->len == 0 && hosts->any_pod)
        g_ptr_array_add(gating, hosts->any_pod);
    return gating;
}

gboolean img_hosts_leave_gpu(const ImgHosts *hosts, const ImgSpec *spec)
{
    g_autoptr(GPtrArray) gating = img_hosts_gating(hosts, spec);
    return gating->len > 0 ||
           (hosts->options.stops_at_candidate && hosts->gpu_policy != IMG_GPU_OFF);
}

const ImgMachineTest *img_hosts_test_of(const ImgHosts *hosts, const ImgMachine *machine)
{
    if (machine->test.reach != IMG_REACH_NONE)
        return &machine->test;
    return hosts->any_pod ? &hosts->any_pod->test : NULL;
}

gboolean img_hosts_choose(const ImgHosts *hosts, const ImgMachine *machine)
{
    const ImgList *names = hosts->options.machines;
    return !hosts->options.stops_at_candidate &&
           (img_count(names) == 0 || img_list_has(names, machine->name));
}

static gpointer pull(ImgTask *task, void *data, GError **error)
{
    const Need *need = data;
    ImgEngine *engine = img_hosts_engine(need->hosts, task, need->role, need->platform, error);
    if (!engine)
        return NULL;
    return img_image_obtain(engine, need->hosts->registry, task, need->subject, need->platform,
                            error);
}

const ImgLocalImage *img_hosts_pull(ImgHosts *hosts, ImgTask *task, ImgEngineRole role,
                                    const char *image, const ImgPlatform *platform, GError **error)
{
    return need_once(task, "pull", (Need){hosts, role, image, .platform = platform}, pull,
                     (GDestroyNotify)img_local_image_free, error);
}

static gpointer fetch_stack(ImgTask *task, void *data, GError **error)
{
    const Need *need = data;
    g_autoptr(ImgRef) ref = img_ref_parse(need->subject, error);
    if (!ref)
        return NULL;
    return img_registry_stack(need->hosts->registry, task, ref->repository, ref->digest, NULL,
                              error);
}

const ImgStack *img_hosts_base(ImgHosts *hosts, ImgTask *task, const ImgPin *pin, GError **error)
{
    if (pin->local)
        return img_fail_null(error, IMG_ERROR_NOT_FOUND, "%s is not published", pin->ref);
    g_autofree char *source = img_pin_source(hosts->workspace->settings, pin);
    return need_once(task, "stack", (Need){hosts, .subject = source}, fetch_stack,
                     (GDestroyNotify)img_stack_free, error);
}

static gpointer list_tags(ImgTask *task, void *data, GError **error)
{
    const Need *need = data;
    img_registry_note_own(need->hosts->registry, need->subject);
    g_autoptr(ImgList) tags = img_registry_tags(need->hosts->registry, task, need->subject, error);
    if (!tags)
        return NULL;
    return img_list_sorted(tags, strcmp);
}

const ImgList *img_hosts_tags(ImgHosts *hosts, ImgTask *task, const char *repository,
                              GError **error)
{
    return need_once(task, "tags", (Need){hosts, .subject = repository}, list_tags,
                     (GDestroyNotify)img_array_free, error);
}

guint img_hosts_connections(const ImgHosts *hosts)
{
    g_autoptr(ImgDestination) any = img_destination_new(hosts->workspace->settings, "any", NULL);
    return any ? img_registry_connections(hosts->registry, any->repository) : 0;
}

gint64 img_hosts_free_disk(ImgHosts *hosts, ImgTask *task, const ImgPlatform *platform)
{
    ImgEngine *engine = img_hosts_engine(hosts, task, IMG_BUILD_ENGINE, platform, NULL);
    if (!engine)
        return -1;
    return img_storage_free(engine, task);
}

gboolean img_hosts_check_disk(ImgHosts *hosts, ImgTask *task, const ImgPlatform *platform,
                              GError **error)
{
    gint64 left = img_hosts_free_disk(hosts, task, platform);
    gint64 wanted = hosts->workspace->settings->build.min_free_disk;
    if (left < 0 || left >= wanted)
        return TRUE;
    g_autofree char *size = g_format_size_full(wanted, G_FORMAT_SIZE_IEC_UNITS);
    return img_fail(
        error, IMG_ERROR_UNAVAILABLE,
        "the engine's disk has less than %s free; run 'imgctl prune', or lower build.min_free_disk",
        size);
}

char *img_hosts_start_log(const ImgHosts *hosts, ImgTask *task, const char *subject)
{
    g_autofree char *stem = g_strcanon(g_strndup(subject, IMG_NAME_LIMIT),
                                       G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
    g_autofree char *path =
        g_strdup_printf("%s/%s-%s.log", hosts->log_folder, stem, hosts->options.stamp);
    g_autoptr(GError) cause = NULL;
    if (img_task_log_to(task, path, &cause))
        return g_steal_pointer(&path);
    img_task_say(task, IMG_EVENT_NOTE, "%s", cause->message);
    return NULL;
}
