#include "publish/doctor.h"

#include "core/text.h"
#include "engine/build.h"
#include "oci/ref.h"
#include "published/signer.h"
#include "registry/credentials.h"
#include "registry/registry.h"
#include "registry/trial.h"
#include "spec/needs.h"
#include "spec/platforms.h"
#include "verify/here.h"

static void item_free(ImgDoctorItem *item)
{
    g_free(item->detail);
    g_free(item);
}

/* Takes @detail. */
static void add_item(GPtrArray *items, const char *id, ImgCheckStatus status, char *detail)
{
    ImgDoctorItem *item = img_new(ImgDoctorItem, id, status, detail);
    g_ptr_array_add(items, item);
}

static void add_failure(GPtrArray *items, const char *id, GError **cause)
{
    add_item(items, id, IMG_CHECK_FAILED, g_strdup((*cause)->message));
    g_clear_error(cause);
}

/* The images of the catalog whose name's CUDA does not work on @here. Sets *@why for the first. */
static guint count_unsuited(const ImgWorkspace *workspace, const ImgMachine *here, char **why)
{
    guint count = 0;
    img_list_each (workspace->catalog->names, name) {
        g_autoptr(ImgSpec) spec = img_spec_new(workspace, name);
        g_autoptr(GPtrArray) needs = img_needs_new();
        img_needs_add(needs, "toolkit", "CUDA", img_spec_version(spec, "cuda"));
        img_needs_add(needs, "cudnn", "cuDNN", img_text_or(img_spec_version(spec, "cudnn"), NULL));
        g_auto(ImgFit) fit = img_needs_fit(workspace, needs, here);
        if (fit.level == IMG_FIT_NEVER && count++ == 0)
            *why = g_strconcat(name, ": ", fit.reason, NULL);
    }
    return count;
}

static void examine_attached(ImgHosts *hosts, ImgTask *task, const ImgGpuAccess *gpu,
                             GPtrArray *items)
{
    ImgEngine *engine = img_hosts_engine(hosts, task, IMG_TEST_ENGINE, NULL, NULL);
    g_autoptr(ImgMachine) here =
        img_engine_about(engine)->local ? img_here_describe(task, hosts->workspace, NULL) : NULL;
    GString *detail = g_string_new("can be attached by ");
    g_string_append(detail, IMG_GPU_ROUTES[gpu->route]);
    g_autofree char *why = NULL;
    guint unsuited = here ? count_unsuited(hosts->workspace, here, &why) : 0;
    if (here)
        g_string_append_printf(detail, ": %s, %s, driver %s", here->name, here->arch,
                               img_text_or(here->driver, "unknown"));
    if (unsuited > 0)
        g_string_append_printf(detail, ". It cannot test %u of the images, such as %s", unsuited,
                               why);
    add_item(items, "gpu", unsuited > 0 ? IMG_CHECK_WARNED : IMG_CHECK_PASSED,
             g_string_free(detail, FALSE));
}

static gboolean is_left_to_machines(const ImgHosts *hosts, const ImgSpec *any)
{
    g_autoptr(GPtrArray) gating = img_hosts_gating(hosts, any);
    img_foreach (const ImgMachine *, machine, gating) {
        if (!img_hosts_test_of(hosts, machine))
            return FALSE;
    }
    return gating->len > 0;
}

static void examine_gpu(ImgHosts *hosts, ImgTask *task, GPtrArray *items)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgSpec) any = img_spec_new_blank(hosts->workspace);
    const ImgGpuAccess *gpu = img_hosts_gpu(hosts, task, IMG_TEST_ENGINE, NULL, any, &cause);

    if (!gpu)
        add_failure(items, "gpu", &cause);
    else if (gpu->trouble)
        add_item(items, "gpu", IMG_CHECK_FAILED, g_strdup(gpu->trouble));
    else if (!gpu->why_not)
        examine_attached(hosts, task, gpu, items);
    else if (is_left_to_machines(hosts, any))
        add_item(items, "gpu", IMG_CHECK_SKIPPED,
                 g_strdup("none is needed: each machine has a `test`"));
    else if (hosts->gpu_policy == IMG_GPU_OFF)
        add_item(items, "gpu", IMG_CHECK_SKIPPED, g_strdup(gpu->why_not));
    else
        add_item(items, "gpu",
                 hosts->gpu_policy == IMG_GPU_REQUIRED ? IMG_CHECK_FAILED : IMG_CHECK_WARNED,
                 g_strconcat("none, so CUDA images stay candidates until a GPU host tests them (",
                             gpu->why_not, ")", NULL));
}

static void examine_engine(ImgHosts *hosts, ImgTask *task, GPtrArray *items)
{
    g_autoptr(GError) cause = NULL;
    ImgEngine *engine = img_hosts_engine(hosts, task, IMG_BUILD_ENGINE, NULL, &cause);
    const ImgEngineInfo *info = NULL;
    if (engine)
        info = img_engine_info(engine, task, &cause);
    if (!info) {
        add_failure(items, "engine", &cause);
        return;
    }
    const ImgEngineAbout *about = img_engine_about(engine);
    add_item(items, "engine", IMG_CHECK_PASSED,
             g_strdup_printf("%s %s at %s, API %s", about->podman ? "Podman" : "Docker",
                             img_text_or(info->version, "?"), about->host, about->api));
    ImgBuilder builder =
        img_build_choose_builder(engine, task, hosts->workspace->settings->build.builder, NULL);
    add_item(items, "builder", IMG_CHECK_PASSED,
             g_strdup(builder == IMG_BUILDER_AUTO ? NULL : IMG_BUILDERS[builder]));
    examine_gpu(hosts, task, items);
    gint64 left = img_hosts_free_disk(hosts, task, NULL);
    g_autofree char *size = g_format_size_full(MAX(left, 0), G_FORMAT_SIZE_IEC_UNITS);
    if (!img_hosts_check_disk(hosts, task, NULL, &cause))
        add_failure(items, "disk", &cause);
    else
        add_item(items, "disk", left < 0 ? IMG_CHECK_SKIPPED : IMG_CHECK_PASSED,
                 left < 0 ? g_strdup("the engine's disk cannot be seen from here")
                          : g_strconcat(size, " free", NULL));
}

static void examine_other_engine(ImgHosts *hosts, ImgTask *task, const char *name, GPtrArray *items)
{
    g_autoptr(GError) cause = NULL;
    ImgEngine *engine =
        img_hosts_engine(hosts, task, IMG_BUILD_ENGINE, img_platforms_find(name), &cause);
    const ImgEngineInfo *info = engine ? img_engine_info(engine, task, &cause) : NULL;
    if (info)
        add_item(items, name, IMG_CHECK_PASSED,
                 g_strdup_printf("%s at %s, on %s", img_text_or(info->version, "?"),
                                 img_engine_about(engine)->host,
                                 img_text_or(info->architecture, "?")));
    else
        add_failure(items, name, &cause);
}

typedef struct {
    ImgHosts *hosts;
    ImgTask *task;
    const char *repository;
    GError *error;
} Attempt;

static void try_upload(gsize index, void *data)
{
    Attempt *attempt = (Attempt *)data + index;
    img_trial_upload(attempt->hosts->registry, attempt->task, attempt->repository, &attempt->error);
}

/* Returns the first of @repositories that takes uploads, or NULL. */
static const char *examine_repositories(ImgHosts *hosts, ImgTask *task, const ImgList *repositories,
                                        GPtrArray *items)
{
    gsize count = img_count(repositories);
    g_autofree Attempt *attempts = g_new0(Attempt, count);
    img_list_each (repositories, each)
        attempts[each_index] = (Attempt){hosts, task, each, NULL};
    img_parallel(count, img_registry_connections(hosts->registry, attempts[0].repository),
                 try_upload, attempts);
    g_autoptr(ImgList) refused = img_list_new();
    g_autoptr(GError) first = NULL;
    const char *open = NULL;
    for (gsize i = 0; i < count; i++) {
        if (attempts[i].error)
            img_list_add(refused, attempts[i].repository);
        else if (!open)
            open = attempts[i].repository;
        img_error_keep_first(&first, attempts[i].error);
    }
    g_autofree char *list = img_list_join(refused, ", ");
    /* Parts are only a cache. */
    gboolean only_parts =
        open && img_count(refused) == 1 && g_str_has_suffix(list, "/" IMG_PARTS_NAME);
    if (first)
        add_item(items, "repositories", only_parts ? IMG_CHECK_WARNED : IMG_CHECK_FAILED,
                 g_strdup_printf("nothing can be pushed to %s: %s", list, first->message));
    else
        add_item(items, "repositories", IMG_CHECK_PASSED,
                 g_strdup_printf("%zu of %zu take uploads", count, count));
    return open;
}

static void examine_deleting(ImgHosts *hosts, ImgTask *task, const char *repository,
                             const char *first, const char *second, GPtrArray *items)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgList) tags = img_list_of(IMG_TRIAL_TAG);
    if (second)
        img_registry_delete(hosts->registry, task, repository, second, tags, &cause);
    if (!cause)
        img_registry_delete(hosts->registry, task, repository, first, tags, &cause);
    if (cause)
        add_item(items, "delete", IMG_CHECK_WARNED,
                 g_strdup_printf("gc will fail, and the tag " IMG_TRIAL_TAG " stays: %s",
                                 cause->message));
    else
        add_item(items, "delete", IMG_CHECK_PASSED,
                 g_strdup("an image can be deleted, as gc does"));
}

static void examine_writing(ImgHosts *hosts, ImgTask *task, const char *repository,
                            GPtrArray *items)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *first = img_trial_write(hosts->registry, task, repository, 1, &cause);
    if (!first) {
        /* An earlier trial's tag may be in the way, where tags can neither move nor be deleted. */
        first = img_registry_digest(hosts->registry, task, repository, IMG_TRIAL_TAG, NULL);
        if (!first) {
            add_failure(items, "write", &cause);
            return;
        }
    }
    add_item(items, "write", IMG_CHECK_PASSED,
             g_strconcat("a test image was pushed to ", repository, NULL));
    g_autofree char *second = NULL;
    if (!cause)
        second = img_trial_write(hosts->registry, task, repository, 2, &cause);
    if (second)
        add_item(items, "tags", IMG_CHECK_PASSED, g_strdup("a tag can be moved"));
    else
        add_item(items, "tags", IMG_CHECK_FAILED,
                 g_strconcat("a tag could not be moved, as `latest` and <key> must be; if the "
                             "repository's tags are immutable, make them mutable: ",
                             cause->message, NULL));
    examine_deleting(hosts, task, repository, first, second, items);
}

/* Each once, and that of the parts last. */
static ImgList *list_repositories(const ImgWorkspace *workspace, GError **error)
{
    g_autoptr(ImgDestination) parts =
        img_destination_new(workspace->settings, IMG_PARTS_NAME, error);
    if (!parts)
        return NULL;
    g_autoptr(ImgMap) found = img_map_new();
    img_list_each (workspace->catalog->names, name) {
        g_autoptr(ImgDestination) destination =
            img_destination_new(workspace->settings, name, NULL);
        if (destination)
            img_map_set(found, destination->repository, "");
    }
    img_map_set(found, parts->repository, "");
    return img_map_keys(found);
}

static void examine_registry(ImgHosts *hosts, ImgTask *task, GPtrArray *items)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgList) repositories = list_repositories(hosts->workspace, &cause);
    if (cause) {
        add_item(items, "registry", IMG_CHECK_WARNED, g_strdup(cause->message));
        return;
    }
    const char *first = img_at(repositories, 0);
    img_registry_note_own(hosts->registry, first);
    g_autoptr(ImgList) tags = img_registry_tags(hosts->registry, task, first, &cause);
    if (tags)
        add_item(items, "registry", IMG_CHECK_PASSED, g_strconcat(first, " can be listed", NULL));
    else
        add_failure(items, "registry", &cause);
    g_autofree char *host = img_ref_host(first);
    g_autoptr(ImgCredentials) credentials = img_credentials_find(task, host, &cause);
    if (!credentials)
        add_failure(items, "credentials", &cause);
    else
        add_item(items, "credentials", credentials->server ? IMG_CHECK_PASSED : IMG_CHECK_SKIPPED,
                 g_strconcat(credentials->server ? "found for " : "none for ", host, NULL));
    if (!tags)
        return;
    const char *open = examine_repositories(hosts, task, repositories, items);
    if (open)
        examine_writing(hosts, task, open, items);
}

static void examine_key(ImgHosts *hosts, ImgTask *task, GPtrArray *items)
{
    g_autoptr(GError) cause = NULL;
    const ImgKey *key = NULL;
    if (!img_signer_key(hosts, task, &key, &cause))
        add_failure(items, "signing", &cause);
    else if (key)
        add_item(items, "signing", IMG_CHECK_PASSED,
                 g_strconcat("with the key ", img_key_hint(key), NULL));
}

GPtrArray *img_doctor(ImgHosts *hosts, ImgTask *task)
{
    const ImgWorkspace *workspace = hosts->workspace;
    GPtrArray *items = img_array_new(item_free);
    add_item(items, "workspace", IMG_CHECK_PASSED,
             g_strdup_printf(
                 "%s, with %u image%s", img_text_or(workspace->home, "none: the default catalog"),
                 workspace->catalog->names->len, workspace->catalog->names->len == 1 ? "" : "s"));
    examine_engine(hosts, task, items);
    img_map_each (workspace->settings->engines, engine)
        examine_other_engine(hosts, task, engine->key, items);
    examine_registry(hosts, task, items);
    examine_key(hosts, task, items);
    return items;
}
