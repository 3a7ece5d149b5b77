/* hosts/hosts.h: what one run can reach: its registries and engines, the gates that limit their
 * use, and the caches of what they have answered. It connects to an engine when that is first
 * needed, and asks each question once. Threads may share it. */
#pragma once

#include "advisory/databases.h"
#include "config/destination.h"
#include "engine/images.h"
#include "hosts/extract.h"
#include "hosts/load.h"
#include "resolve/resolver.h"
#include "task/parallel.h"
#include "verify/attach.h"
#include "verify/hash.h"

/* What a daemon has in common between its runs. */
typedef struct {
    const char *owner; /* Labels the containers. */
    const char *log_folder;
    ImgGate *builds, *gpu_turns, *syncs;
} ImgShared;

/* Each member may be zero. */
typedef struct {
    const char *gpu;   /* One of IMG_GPU_POLICIES, in place of the catalog's. */
    guint jobs;        /* Builds at once. */
    const char *stamp; /* The run's: it names the logs, and dates the parts that are made. */
    const ImgShared *shared;
    const ImgList *machines; /* The names of the only machines to test on. */
    const char *gpu_pod;     /* A machine with no `test` is reached by a pod with this resource. */
    gboolean stops_at_candidate; /* No GPU is used. */
} ImgHostsOptions;

typedef struct {
    const ImgWorkspace *workspace; /* Its settings name the hosts. */
    ImgHostsOptions options;
    ImgGpuPolicy gpu_policy;

    ImgRegistry *registry;
    ImgResolver *resolver;
    ImgDatabases *databases;
    ImgChecksHasher *checks_hasher;
    ImgExtractor *extractor;
    ImgShelf *shelf;
    ImgLoads *loads;
    ImgPacking packing;
    ImgMachine *any_pod; /* For options.gpu_pod: a machine with any GPU. Else NULL. */
    ImgOnce *once;
    char *owner, *log_folder;
    ImgGate *builds, *gpu_turns, *syncs, *containers, *uploads, *engine_pushes;
} ImgHosts;

/* A platform under `engines` has that engine in both roles. Without a `test_engine`, the other
 * platforms have one engine too. */
typedef enum { IMG_BUILD_ENGINE, IMG_TEST_ENGINE } ImgEngineRole;

/* Borrows @workspace, and what @options points to. */
ImgHosts *img_hosts_new(const ImgWorkspace *workspace, const ImgHostsOptions *options);
void img_hosts_free(ImgHosts *hosts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgHosts, img_hosts_free)

/* Borrowed: a gate for one thread, which all who name @subject share. */
ImgGate *img_hosts_turn(ImgHosts *hosts, const char *subject);

/* Borrowed: the engine that has @role for @platform, which may be NULL. */
ImgEngine *img_hosts_engine(ImgHosts *hosts, ImgTask *task, ImgEngineRole role,
                            const ImgPlatform *platform, GError **error);

/* Borrowed: how the engine can give @spec's kind of GPU to a container. */
const ImgGpuAccess *img_hosts_gpu(ImgHosts *hosts, ImgTask *task, ImgEngineRole role,
                                  const ImgPlatform *platform, const ImgSpec *spec, GError **error);

/* Borrowed: the engine that the `test` of @machine names. */
ImgEngine *img_hosts_machine_engine(ImgHosts *hosts, ImgTask *task, const ImgMachine *machine,
                                    GError **error);

/* Borrowed: how that engine can give its GPU to a container. */
const ImgGpuAccess *img_hosts_machine_gpu(ImgHosts *hosts, ImgTask *task, const ImgMachine *machine,
                                          GError **error);

/* Of ImgMachine, borrowed: those that must pass @spec if it has use for a GPU. With none, any one
 * GPU decides. */
GPtrArray *img_hosts_gating(const ImgHosts *hosts, const ImgSpec *spec);

/* Whether a build of @spec is published before any GPU sees it. */
gboolean img_hosts_leave_gpu(const ImgHosts *hosts, const ImgSpec *spec);

/* Borrowed: how this run reaches @machine; NULL if only the test engine's GPU can stand for it. */
const ImgMachineTest *img_hosts_test_of(const ImgHosts *hosts, const ImgMachine *machine);

/* Whether this run is to test on @machine. */
gboolean img_hosts_choose(const ImgHosts *hosts, const ImgMachine *machine);

/* Borrowed: @image in the engine, pulled once however many want it. @platform may be NULL. */
const ImgLocalImage *img_hosts_pull(ImgHosts *hosts, ImgTask *task, ImgEngineRole role,
                                    const char *image, const ImgPlatform *platform, GError **error);

/* Borrowed: the layers of the image at @pin, as its registry or the mirror has them. */
const ImgStack *img_hosts_base(ImgHosts *hosts, ImgTask *task, const ImgPin *pin, GError **error);

/* Whether another engine tests the images of @platform than builds them. */
gboolean img_hosts_test_elsewhere(const ImgHosts *hosts, const ImgPlatform *platform);

/* Borrowed: the tags that @repository had when this run first listed them, sorted. */
const ImgList *img_hosts_tags(ImgHosts *hosts, ImgTask *task, const char *repository,
                              GError **error);

/* How many requests the registry that images go to should be given at once; 0 if there is none. */
guint img_hosts_connections(const ImgHosts *hosts);

/* The bytes free on the build engine's disk, or -1 if that cannot be seen from here. */
gint64 img_hosts_free_disk(ImgHosts *hosts, ImgTask *task, const ImgPlatform *platform);

/* Fails with IMG_ERROR_UNAVAILABLE if the build engine has less room than build.min_free_disk. */
gboolean img_hosts_check_disk(ImgHosts *hosts, ImgTask *task, const ImgPlatform *platform,
                              GError **error);

/* Starts a log for @subject in @task. Returns its path, which the caller frees, or NULL. */
char *img_hosts_start_log(const ImgHosts *hosts, ImgTask *task, const char *subject);

/* Whether @engine is known to run on another processor than @arch, which is as uname -m has it, and
 * may be NULL. */
gboolean img_emulation_is_needed(ImgEngine *engine, ImgTask *task, const char *arch);

/* Fails with IMG_ERROR_UNAVAILABLE if @engine would have to emulate the processor of @image, and
 * cannot. Each build step and check would otherwise fail as if the image were at fault. */
gboolean img_emulation_try(ImgHosts *hosts, ImgEngine *engine, ImgTask *task,
                           const ImgLocalImage *image, GError **error);
