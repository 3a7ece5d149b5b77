/* config/machine.h: the fleet: the kinds of GPU machine, and how each is reached. Members are named
 * as in config/settings.h. Immutable. */
#pragma once

#include "config/shape.h"
#include "engine/endpoint.h"

/* How a container is given the GPU. */
typedef enum { IMG_ROUTE_AUTO, IMG_ROUTE_REQUEST, IMG_ROUTE_CDI, IMG_ROUTE_DEVICES } ImgGpuRoute;

/* The words for ImgGpuRoute, in its order. Ends with NULL. */
extern const char *const IMG_GPU_ROUTES[];

/* The secret of the cluster's that holds the registry's login, for the jobs that `matrix` writes.
 */
#define IMG_PULL_SECRET "imgctl-registry"

typedef enum {
    IMG_REACH_NONE, /* It has no `test`. */
    IMG_REACH_ENGINE,
    IMG_REACH_KUBERNETES,
    IMG_REACH_SLURM,
    IMG_REACH_COMMAND
} ImgReach;

typedef struct {
    char *kubeconfig, *context, *namespace;
    char *resource, *runtime_class, *service_account;
    ImgMap *node_selector, *labels, *requests;
    ImgList *tolerate, *pull_secrets;
    gint64 run_as; /* 0 for the image's own user. */
} ImgPodSettings;

typedef enum { IMG_SLURM_PYXIS, IMG_SLURM_APPTAINER } ImgSlurmRuntime;

typedef struct {
    ImgSlurmRuntime runtime;
    ImgList *args, *runtime_args;
} ImgSlurmSettings;

typedef struct {
    ImgReach reach; /* Which of the others count. */
    gint64 timeout;
    ImgEndpoint engine;
    char *device; /* The engine's. */
    ImgPodSettings kubernetes;
    ImgSlurmSettings slurm;
    ImgList *command;
} ImgMachineTest;

typedef struct {
    char *name, *arch, *driver, *brand, *platform;
    ImgGpuRoute attach;
    gboolean compat, gate;
    ImgMachineTest test;
    char *as_written; /* Canonical text, for hashes. How it is reached is no part of that. */
} ImgMachine;

/* For this folder: what `fleet` is read with, and what completes each machine from its @written
 * mapping. Paths are taken from @home, which may be NULL. */
extern const ImgShape IMG_MACHINE_SHAPE;
void img_machine_complete(ImgMachine *machine, const json_t *written, const char *home);

/* For this folder: refuses what the schema cannot, in the `fleet` of @yaml. */
gboolean img_machines_check(const ImgYaml *yaml, GError **error);

/* Borrowed: the machine called @name in @fleet, or NULL. */
const ImgMachine *img_machines_find(const GPtrArray *fleet, const char *name);

/* A machine of which nothing is known but its @name. */
ImgMachine *img_machine_new(const char *name);
void img_machine_free(ImgMachine *machine); /* Accepts NULL. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgMachine, img_machine_free)
