/* config/settings.h: what a catalog says apart from its images, with the defaults filled in.
 * Members are named as the keys are, and times are in seconds. What is not written and has no
 * default is NULL, or -1. Immutable; threads may share it. */
#pragma once

#include "config/machine.h"
#include "config/secret.h"
#include "engine/build.h"
#include "engine/endpoint.h"
#include "oci/descriptor.h"
#include "registry/client.h"
#include "sync/filter.h"

#define IMG_WEBHOOK_ENV "IMGCTL_WEBHOOK" /* The default of nightly.webhook_env. */

#define IMG_PUBLIC_ADVISORIES "https://osv-vulnerabilities.storage.googleapis.com"

typedef enum { IMG_GPU_AUTO, IMG_GPU_REQUIRED, IMG_GPU_OFF } ImgGpuPolicy;

/* The words for ImgGpuPolicy, in its order. Ends with NULL. */
extern const char *const IMG_GPU_POLICIES[];

/* When something runs by itself. */
typedef struct {
    char *schedule, *timezone;
    gsize line, schedule_line; /* For messages: of its mapping, and of that key. */
} ImgWhen;

typedef struct {
    char *name; /* Its own, else its number from 1. */
    char *from, *to;
    ImgSyncFilter filter;
    ImgWhen when;
} ImgSyncJob;

typedef struct {
    char *url, *branch, *folder;
    gint64 timeout;
} ImgGitSettings;

/* An entry of `accept`. It holds until the end of its day, YYYY-MM-DD, in UTC. */
typedef struct {
    char *reason, *until;
} ImgAcceptance;

/* What a night proposes. */
typedef enum { IMG_PROPOSE_FIXES, IMG_PROPOSE_ALL, IMG_PROPOSE_NOTHING } ImgProposing;

typedef struct {
    char *file; /* The catalog's path, for messages. */
    char *registry, *repository, *mirror;
    gboolean pin_packages;
    gint64 cooldown;
    char *advisories; /* A URL, or a whole path. */
    ImgMap *accept;   /* An advisory's name -> ImgAcceptance */
    ImgCompression compression;
    ImgSecret signing_key; /* Neither of its members is set if nothing is signed. */
    struct {
        char *cuda, *ubuntu, *debian, *rockylinux, *almalinux, *ubi, *micromamba;
    } bases;
    ImgMap *registries; /* host -> ImgHostSettings */
    struct {
        char *network, *ca_file;
        ImgBuilder builder;
        gboolean registry_cache;
        gint64 timeout, min_free_disk, cache_size;
    } build;
    ImgGpuPolicy gpu;
    ImgGpuRoute gpu_attach;
    char *gpu_device;
    ImgMap *engines; /* platform -> ImgEndpoint */
    ImgEndpoint test_engine;
    GPtrArray *fleet; /* Of ImgMachine. */
    ImgMap *aliases;
    ImgList *labels;
    struct {
        ImgWhen when;
        gint64 max_age, stale_after;
        ImgGitSettings git;
        char *webhook_env;
        gboolean prune, gc;
        ImgProposing update;
        char *update_branch;
    } nightly;
    GPtrArray *sync; /* Of ImgSyncJob. */
    struct {
        gint64 keep, min_age;
        ImgList *protect, *branches;
    } gc;
    struct {
        gint64 builds, gpu_checks, syncs, job_timeout, keep_jobs, keep_for;
        char *group, *page;
    } daemon;
} ImgSettings;

struct ImgYaml;

/* @yaml has passed the schema. Certificates are facts about this machine, so their paths are taken
 * from @home, the user's folder, which may be NULL. */
ImgSettings *img_settings_read(const struct ImgYaml *yaml, const char *file, const char *home);

/* Accepts NULL, as img_settings_unref() does. */
ImgSettings *img_settings_ref(const ImgSettings *settings);
void img_settings_unref(ImgSettings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ImgSettings, img_settings_unref)

/* Borrowed: the repository under `bases` for @kind, which is "cuda" or a system's name; NULL
 * if there is none. */
const char *img_settings_base(const ImgSettings *settings, const char *kind);

gboolean img_settings_sign(const ImgSettings *settings);
