/* `doctor`: whether this machine can do the work, item by item. */
#include "core/text.h"
#include "engine/build.h"
#include "pipeline/command.h"
#include "registry/credentials.h"
#include "registry/ref.h"
#include "registry/registry.h"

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

static void examine_registry(ImgSession *session, ImgTask *task, json_t *items)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(json_t) names = img_json_keys(session->workspace->catalog->entries);
    g_autoptr(ImgShelf) shelf = img_shelf_new(
        session->workspace,
        img_text_or(json_string_value(json_array_get(names, 0)), "imgctl-parts"), &cause);
    if (!shelf) {
        add_item(items, "registry", "warned", g_strdup(cause->message));
        return;
    }
    g_autoptr(json_t) tags = img_registry_tags(session->registry, task, shelf->repository, &cause);
    if (tags)
        add_item(items, "registry", "passed",
                 g_strconcat(shelf->repository, " can be listed", NULL));
    else
        add_failure(items, "registry", &cause);
    g_autofree char *host = img_ref_host(shelf->repository);
    g_autoptr(json_t) credentials = img_credentials_find(task, host, &cause);
    if (!credentials)
        add_failure(items, "credentials", &cause);
    else
        add_item(
            items, "credentials", json_object_size(credentials) ? "passed" : "skipped",
            g_strconcat(json_object_size(credentials) ? "found for " : "none for ", host, NULL));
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
