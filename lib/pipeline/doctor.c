/* `doctor`: whether this machine can do the work, item by item. */
#include "core/text.h"
#include "engine/build.h"
#include "oci/ref.h"
#include "pipeline/command.h"
#include "pipeline/produce.h"
#include "registry/credentials.h"
#include "registry/registry.h"
#include "registry/trial.h"

static void add_item(json_t *items, const char *id, const char *status, char *detail)
{
    json_array_append_new(items, json_pack("{ss ss so}", "id", id, "status", status, "detail",
                                           img_json_string(detail)));
    g_free(detail);
}

static void add_failure(json_t *items, const char *id, GError **cause)
{
    add_item(items, id, "failed", g_strdup((*cause)->message));
    g_clear_error(cause);
}

static void examine_gpu(ImgSession *session, ImgTask *task, json_t *items)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgSpec) any = img_spec_new_blank(session->workspace);
    const json_t *gpu = img_session_gpu(session, task, IMG_TEST_ENGINE, any, &cause);
    const char *why_not = img_json_text(gpu, "why_not");
    if (!gpu)
        add_failure(items, "gpu", &cause);
    else if (!why_not)
        add_item(items, "gpu", "passed",
                 g_strconcat("can be attached by ", img_json_text(gpu, "route"), NULL));
    else if (img_text_is(session->gpu_policy, "off"))
        add_item(items, "gpu", "skipped", g_strdup(why_not));
    else
        add_item(items, "gpu", img_text_is(session->gpu_policy, "required") ? "failed" : "warned",
                 g_strconcat("none, so CUDA images stay candidates until a GPU host tests them (",
                             why_not, ")", NULL));
}

static void examine_engine(ImgSession *session, ImgTask *task, json_t *items)
{
    g_autoptr(GError) cause = NULL;
    ImgEngine *engine = img_session_engine(session, task, IMG_BUILD_ENGINE, &cause);
    const json_t *info = engine ? img_engine_info(engine, task, &cause) : NULL;
    if (!info) {
        add_failure(items, "engine", &cause);
        return;
    }
    const json_t *about = img_engine_about(engine);
    add_item(items, "engine", "passed",
             g_strdup_printf("%s %s at %s, API %s",
                             img_json_flag(about, "podman") ? "Podman" : "Docker",
                             img_text_or(img_json_text(info, "ServerVersion"), "?"),
                             img_json_text(about, "host"), img_json_text(about, "api")));
    add_item(
        items, "builder", "passed",
        g_strdup(img_build_choose_builder(
            engine, task, img_json_text(session->workspace->settings, "build", "builder"), NULL)));
    examine_gpu(session, task, items);
    gint64 left = img_session_free_disk(session, task);
    g_autofree char *size = g_format_size_full(MAX(left, 0), G_FORMAT_SIZE_IEC_UNITS);
    if (!img_session_check_disk(session, task, &cause))
        add_failure(items, "disk", &cause);
    else
        add_item(items, "disk", left < 0 ? "skipped" : "passed",
                 left < 0 ? g_strdup("the engine's disk cannot be seen from here")
                          : g_strconcat(size, " free", NULL));
}

typedef struct {
    ImgSession *session;
    ImgTask *task;
    const char *repository;
    GError *error;
} Attempt;

static void try_upload(gsize index, void *data)
{
    Attempt *attempt = (Attempt *)data + index;
    img_trial_upload(attempt->session->registry, attempt->task, attempt->repository,
                     &attempt->error);
}

/* Returns the first of @repositories that takes uploads, or NULL. */
static const char *examine_repositories(ImgSession *session, ImgTask *task,
                                        const json_t *repositories, json_t *items)
{
    gsize count = json_array_size(repositories);
    g_autofree Attempt *attempts = g_new0(Attempt, count);
    img_json_each (repositories, each)
        attempts[each_index] = (Attempt){session, task, json_string_value(each), NULL};
    img_parallel(count, img_registry_connections(session->registry, attempts[0].repository),
                 try_upload, attempts);
    g_autoptr(json_t) refused = json_array();
    g_autoptr(GError) first = NULL;
    const char *open = NULL;
    for (gsize i = 0; i < count; i++) {
        if (attempts[i].error)
            img_json_add(refused, attempts[i].repository);
        else if (!open)
            open = attempts[i].repository;
        img_error_keep_first(&first, attempts[i].error);
    }
    g_autofree char *list = img_json_join(refused, ", ");
    /* Parts are only a cache. */
    gboolean only_parts =
        open && json_array_size(refused) == 1 && g_str_has_suffix(list, "/" IMG_PARTS_SHELF);
    if (first)
        add_item(items, "repositories", only_parts ? "warned" : "failed",
                 g_strdup_printf("nothing can be pushed to %s: %s", list, first->message));
    else
        add_item(items, "repositories", "passed",
                 g_strdup_printf("%zu of %zu take uploads", count, count));
    return open;
}

static void examine_deleting(ImgSession *session, ImgTask *task, const char *repository,
                             const char *first, const char *second, json_t *items)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) tags = json_pack("[s]", IMG_TRIAL_TAG);
    if (second)
        img_registry_delete(session->registry, task, repository, second, tags, &cause);
    if (!cause)
        img_registry_delete(session->registry, task, repository, first, tags, &cause);
    if (cause)
        add_item(items, "delete", "warned",
                 g_strdup_printf("gc will fail, and the tag " IMG_TRIAL_TAG " stays: %s",
                                 cause->message));
    else
        add_item(items, "delete", "passed", g_strdup("an image can be deleted, as gc does"));
}

static void examine_writing(ImgSession *session, ImgTask *task, const char *repository,
                            json_t *items)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *first = img_trial_write(session->registry, task, repository, 1, &cause);
    if (!first) {
        /* An earlier trial's tag may be in the way, where tags can neither move nor be deleted. */
        first = img_registry_digest(session->registry, task, repository, IMG_TRIAL_TAG, NULL);
        if (!first) {
            add_failure(items, "write", &cause);
            return;
        }
    }
    add_item(items, "write", "passed", g_strconcat("an image was pushed to ", repository, NULL));
    g_autofree char *second =
        cause ? NULL : img_trial_write(session->registry, task, repository, 2, &cause);
    if (second)
        add_item(items, "tags", "passed", g_strdup("a tag can be moved"));
    else
        add_item(items, "tags", "failed",
                 g_strconcat("a tag could not be moved, as `latest` and <key> must be; if the "
                             "repository's tags are immutable, make them mutable: ",
                             cause->message, NULL));
    examine_deleting(session, task, repository, first, second, items);
}

/* Each once, and that of the parts last. */
static json_t *list_repositories(const ImgWorkspace *workspace, GError **error)
{
    g_autoptr(json_t) names = img_json_keys(workspace->catalog->entries), found = json_object();
    g_autoptr(ImgShelf) parts = img_shelf_new(workspace, IMG_PARTS_SHELF, error);
    if (!parts)
        return NULL;
    img_json_each (names, name) {
        g_autoptr(ImgShelf) shelf = img_shelf_new(workspace, json_string_value(name), NULL);
        if (shelf)
            json_object_set_new(found, shelf->repository, json_true());
    }
    json_object_set_new(found, parts->repository, json_true());
    return img_json_keys(found);
}

static void examine_registry(ImgSession *session, ImgTask *task, json_t *items)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) repositories = list_repositories(session->workspace, &cause);
    if (cause) {
        add_item(items, "registry", "warned", g_strdup(cause->message));
        return;
    }
    const char *first = json_string_value(json_array_get(repositories, 0));
    img_registry_note_own(session->registry, first);
    g_autoptr(json_t) tags = img_registry_tags(session->registry, task, first, &cause);
    if (tags)
        add_item(items, "registry", "passed", g_strconcat(first, " can be listed", NULL));
    else
        add_failure(items, "registry", &cause);
    g_autofree char *host = img_ref_host(first);
    g_autoptr(json_t) credentials = img_credentials_find(task, host, &cause);
    if (!credentials)
        add_failure(items, "credentials", &cause);
    else
        add_item(
            items, "credentials", json_object_size(credentials) ? "passed" : "skipped",
            g_strconcat(json_object_size(credentials) ? "found for " : "none for ", host, NULL));
    const char *open = tags ? examine_repositories(session, task, repositories, items) : NULL;
    if (open)
        examine_writing(session, task, open, items);
}

gboolean img_command_doctor(ImgSession *session, ImgTask *task, json_t *result,
                            G_GNUC_UNUSED GError **error)
{
    const ImgWorkspace *workspace = session->workspace;
    json_t *items = img_json_ensure(result, "checks", json_array);
    add_item(items, "workspace", "passed",
             g_strdup_printf("%s, with %zu images",
                             img_text_or(workspace->home, "none: the default catalog"),
                             json_object_size(workspace->catalog->entries)));
    examine_engine(session, task, items);
    examine_registry(session, task, items);
    if (img_json_find(items, "status", "failed"))
        json_object_set_new(result, "status", json_integer(IMG_STATUS_UNAVAILABLE));
    return TRUE;
}
