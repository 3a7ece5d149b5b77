#include "config/settings.h"

#include "config/shape.h"
#include "core/counted.h"
#include "core/text.h"

#define UNSET "-1"

const char *const IMG_GPU_POLICIES[] = {"auto", "required", "off", NULL};

static const ImgField HOST_FIELDS[] = {
    {IMG_FIELD(ImgHostSettings, plain_http, FLAG)},
    {IMG_FIELD(ImgHostSettings, ca_file, TEXT)},
    {IMG_FIELD(ImgHostSettings, connections, NUMBER)},
    {IMG_FIELD(ImgHostSettings, timeout, SECONDS), UNSET},
    {IMG_FIELD(ImgHostSettings, chunk_size, NUMBER)},
    {0},
};
static const ImgShape HOST = {sizeof(ImgHostSettings), HOST_FIELDS};

static const ImgField ENDPOINT_FIELDS[] = {
    {IMG_FIELD(ImgEndpoint, host, TEXT)},
    {IMG_FIELD(ImgEndpoint, cert_path, TEXT)},
    {0},
};
static const ImgShape ENDPOINT = {sizeof(ImgEndpoint), ENDPOINT_FIELDS};

static const ImgField WHEN_FIELDS[] = {
    {IMG_FIELD(ImgWhen, schedule, TEXT)},
    {IMG_FIELD(ImgWhen, timezone, TEXT)},
    {IMG_FIELD_AT("", ImgWhen, line, LINE)},
    {IMG_FIELD_AT("schedule", ImgWhen, schedule_line, LINE)},
    {0},
};
static const ImgShape WHEN = {sizeof(ImgWhen), WHEN_FIELDS};

static const ImgField SYNC_JOB_FIELDS[] = {
    {IMG_FIELD(ImgSyncJob, name, TEXT)},
    {IMG_FIELD(ImgSyncJob, from, TEXT)},
    {IMG_FIELD(ImgSyncJob, to, TEXT)},
    {IMG_FIELD_AT("tags", ImgSyncJob, filter.tags, LIST)},
    {IMG_FIELD_AT("exclude", ImgSyncJob, filter.exclude, LIST)},
    {IMG_FIELD_AT("regex", ImgSyncJob, filter.regex, TEXT)},
    {IMG_FIELD_AT("versions", ImgSyncJob, filter.versions, TEXT)},
    {IMG_FIELD_AT("platforms", ImgSyncJob, filter.platforms, LIST)},
    {IMG_FIELD_AT("referrers", ImgSyncJob, filter.referrers, FLAG), "true"},
    {IMG_FIELD_AT("", ImgSyncJob, when, STRUCT), .shape = &WHEN},
    {0},
};
static const ImgShape SYNC_JOB = {sizeof(ImgSyncJob), SYNC_JOB_FIELDS};

static const ImgField ACCEPTANCE_FIELDS[] = {
    {IMG_FIELD(ImgAcceptance, reason, TEXT), ""},
    {IMG_FIELD(ImgAcceptance, until, TEXT), ""},
    {0},
};
static const ImgShape ACCEPTANCE = {sizeof(ImgAcceptance), ACCEPTANCE_FIELDS};

/* In the order of ImgProposing. */
static const char *const PROPOSING[] = {"security", "true", "false", NULL};

static const ImgField SETTINGS_FIELDS[] = {
    {IMG_FIELD(ImgSettings, registry, TEXT)},
    {IMG_FIELD(ImgSettings, repository, TEXT)},
    {IMG_FIELD(ImgSettings, mirror, TEXT)},
    {IMG_FIELD(ImgSettings, pin_packages, FLAG)},
    {IMG_FIELD(ImgSettings, cooldown, SECONDS), "0"},
    {IMG_FIELD(ImgSettings, advisories, TEXT)},
    {IMG_FIELD(ImgSettings, accept, MAP_OF_STRUCTS), .shape = &ACCEPTANCE},
    {IMG_FIELD(ImgSettings, compression, CHOICE), .choices = IMG_COMPRESSIONS},
    {IMG_FIELD(ImgSettings, signing_key.file, TEXT)},
    {IMG_FIELD(ImgSettings, signing_key.env, TEXT)},
    {IMG_FIELD(ImgSettings, bases.cuda, TEXT), "docker.io/nvidia/cuda"},
    {IMG_FIELD(ImgSettings, bases.ubuntu, TEXT), "docker.io/library/ubuntu"},
    {IMG_FIELD(ImgSettings, bases.debian, TEXT), "docker.io/library/debian"},
    {IMG_FIELD(ImgSettings, bases.rockylinux, TEXT)},
    {IMG_FIELD(ImgSettings, bases.almalinux, TEXT)},
    {IMG_FIELD(ImgSettings, bases.ubi, TEXT)},
    {IMG_FIELD(ImgSettings, bases.micromamba, TEXT), "docker.io/mambaorg/micromamba:2.9.0"},
    {IMG_FIELD(ImgSettings, registries, MAP_OF_STRUCTS), .shape = &HOST},
    {IMG_FIELD(ImgSettings, build.network, TEXT)},
    {IMG_FIELD(ImgSettings, build.ca_file, TEXT)},
    {IMG_FIELD(ImgSettings, build.builder, CHOICE), .choices = IMG_BUILDERS},
    {IMG_FIELD(ImgSettings, build.registry_cache, FLAG), "true"},
    {IMG_FIELD(ImgSettings, build.timeout, SECONDS), "4h"},
    {IMG_FIELD(ImgSettings, build.min_free_disk, NUMBER), "5GB"},
    {IMG_FIELD(ImgSettings, build.cache_size, NUMBER), "20GB"},
    {IMG_FIELD(ImgSettings, gpu, CHOICE), .choices = IMG_GPU_POLICIES},
    {IMG_FIELD(ImgSettings, gpu_attach, CHOICE), .choices = IMG_GPU_ROUTES},
    {IMG_FIELD(ImgSettings, gpu_device, TEXT)},
    {IMG_FIELD(ImgSettings, engines, MAP_OF_STRUCTS), .shape = &ENDPOINT},
    {IMG_FIELD(ImgSettings, test_engine, STRUCT), .shape = &ENDPOINT},
    {IMG_FIELD(ImgSettings, fleet, STRUCTS), .shape = &IMG_MACHINE_SHAPE},
    {IMG_FIELD(ImgSettings, aliases, MAP)},
    {IMG_FIELD(ImgSettings, labels, LIST)},
    {IMG_FIELD_AT("nightly", ImgSettings, nightly.when, STRUCT), .shape = &WHEN},
    {IMG_FIELD(ImgSettings, nightly.max_age, SECONDS), UNSET},
    {IMG_FIELD(ImgSettings, nightly.stale_after, SECONDS), UNSET},
    {IMG_FIELD(ImgSettings, nightly.git.url, TEXT)},
    {IMG_FIELD(ImgSettings, nightly.git.branch, TEXT), "main"},
    {IMG_FIELD(ImgSettings, nightly.git.folder, TEXT), "."},
    {IMG_FIELD(ImgSettings, nightly.git.timeout, SECONDS), "10m"},
    {IMG_FIELD(ImgSettings, nightly.webhook_env, TEXT), IMG_WEBHOOK_ENV},
    {IMG_FIELD(ImgSettings, nightly.prune, FLAG)},
    {IMG_FIELD(ImgSettings, nightly.gc, FLAG)},
    {IMG_FIELD(ImgSettings, nightly.update, CHOICE), .choices = PROPOSING},
    {IMG_FIELD(ImgSettings, nightly.update_branch, TEXT), "imgctl/update"},
    {IMG_FIELD(ImgSettings, sync, STRUCTS), .shape = &SYNC_JOB},
    {IMG_FIELD(ImgSettings, gc.keep, NUMBER), "10"},
    {IMG_FIELD(ImgSettings, gc.min_age, SECONDS), "14d"},
    {IMG_FIELD(ImgSettings, gc.protect, LIST)},
    {IMG_FIELD(ImgSettings, gc.branches, LIST)},
    {IMG_FIELD(ImgSettings, daemon.builds, NUMBER), "2"},
    {IMG_FIELD(ImgSettings, daemon.gpu_checks, NUMBER), "1"},
    {IMG_FIELD(ImgSettings, daemon.syncs, NUMBER), "2"},
    {IMG_FIELD(ImgSettings, daemon.job_timeout, SECONDS), "12h"},
    {IMG_FIELD(ImgSettings, daemon.keep_jobs, NUMBER), "10000"},
    {IMG_FIELD(ImgSettings, daemon.keep_for, SECONDS), "90d"},
    {IMG_FIELD(ImgSettings, daemon.group, TEXT)},
    {IMG_FIELD(ImgSettings, daemon.page, TEXT)},
    {0},
};
static const ImgShape SETTINGS = {sizeof(ImgSettings), SETTINGS_FIELDS};

ImgSettings *img_settings_read(const ImgYaml *yaml, const char *file, const char *home)
{
    ImgSettings *settings = img_counted_new(ImgSettings, .file = g_strdup(file));
    img_shape_start(&SETTINGS, settings);
    img_shape_read(&SETTINGS, yaml, img_yaml_root(yaml), settings);
    img_shape_anchor(&settings->build.ca_file, home);
    if (!img_text_has("://", settings->advisories))
        img_shape_anchor(&settings->advisories, home);
    img_shape_anchor(&settings->test_engine.cert_path, home);
    img_map_each (settings->engines, engine)
        img_shape_anchor(&((ImgEndpoint *)engine->item)->cert_path, home);
    img_map_each (settings->registries, host)
        img_shape_anchor(&((ImgHostSettings *)host->item)->ca_file, home);
    img_json_each (json_object_get(img_yaml_root(yaml), "fleet"), written)
        img_machine_complete(settings->fleet->pdata[written_index], written, home);
    img_foreach (ImgSyncJob *, job, settings->sync) {
        if (!job->name)
            job->name = g_strdup_printf("%zu", job_index + 1);
    }
    return settings;
}

static void clear_settings(ImgSettings *settings)
{
    img_shape_clear(&SETTINGS, settings);
    g_free(settings->file);
}
IMG_DEFINE_COUNTED(ImgSettings, img_settings, settings, clear_settings)

const char *img_settings_base(const ImgSettings *settings, const char *kind)
{
    const char *const bases[][2] = {
        {"cuda", settings->bases.cuda},           {"ubuntu", settings->bases.ubuntu},
        {"debian", settings->bases.debian},       {"rockylinux", settings->bases.rockylinux},
        {"almalinux", settings->bases.almalinux}, {"ubi", settings->bases.ubi},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(bases); i++) {
        if (img_text_is(kind, bases[i][0]))
            return bases[i][1];
    }
    return NULL;
}

gboolean img_settings_sign(const ImgSettings *settings)
{
    return settings->signing_key.file || settings->signing_key.env;
}
