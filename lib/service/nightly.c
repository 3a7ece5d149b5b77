#include "service/nightly.h"

#include "config/inputs.h"
#include "core/clock.h"
#include "core/text.h"
#include "core/units.h"
#include "files/fetch.h"
#include "files/git.h"
#include "manage/manage.h"
#include "service/webhook.h"

enum { FETCH_LIMIT_S = 600 };

typedef struct {
    ImgService *service;
    const char *home, *copy;
    json_t *request, *result;
    const ImgShared *shared;
    ImgTask *task;
} Night;

char *img_nightly_checkout(const ImgService *service, const json_t *settings)
{
    const json_t *git = img_json_get(settings, "nightly", "git");
    g_autofree char *inner =
        g_canonicalize_filename(img_text_or(img_json_text(git, "folder"), "."), "/");
    return git ? img_service_path(service, "checkout%s", inner[1] ? inner : "") : NULL;
}

static void add_failure(const Night *night, const char *what, const char *message,
                        json_int_t status)
{
    img_command_add_failure(json_object_get(night->result, "failures"), what, message, status);
    json_object_set_new(night->result, "status",
                        json_integer(img_status_combine(
                            (ImgStatus)img_json_int(night->result, "status"), (ImgStatus)status)));
}

/* Runs one command with @options, which it takes, over the night's request. */
static json_t *run_step(const Night *night, const char *what, ImgCommand command, json_t *options)
{
    g_autoptr(json_t) request = json_copy(night->request);
    json_object_update_new(request, options);
    json_t *result =
        img_command_run(command, night->home, night->copy, request, night->shared, night->task);
    const json_t *failed_tag = img_json_find(json_object_get(result, "tags"), "action", "failed");
    const char *message =
        img_text_or(img_json_text(result, "error"), img_json_text(failed_tag, "error"));
    if (message)
        add_failure(night, what, message, img_json_int(result, "status"));
    json_array_extend(json_object_get(night->result, "warnings"),
                      json_object_get(result, "warnings"));
    return result;
}

/* One clock can be wrong for every image, so it is said once. */
static void add_warnings(const Night *night, const json_t *images)
{
    json_t *warnings = json_object_get(night->result, "warnings");
    gboolean clock_told = FALSE;
    img_json_each (images, image) {
        const char *name = img_json_text(image, "name");
        img_json_each (json_object_get(image, "warnings"), warning)
            json_array_append_new(warnings,
                                  json_sprintf("%s: %s", name, json_string_value(warning)));
        const json_t *clock =
            img_json_find(json_object_get(image, "problems"), "rule", "future-stamp");
        if (clock && !clock_told)
            json_array_append_new(warnings,
                                  json_sprintf("%s: %s", name, img_json_text(clock, "message")));
        clock_told |= clock != NULL;
    }
}

static void build(const Night *night)
{
    g_autoptr(json_t) built =
        run_step(night, "the catalog", img_command_build, json_pack("{sb}", "push", TRUE));
    json_object_set(night->result, "images", json_object_get(built, "images"));
    json_array_extend(img_json_ensure(night->result, "failures", json_array),
                      json_object_get(built, "failures"));
    img_command_combine(night->result, json_object_get(built, "images"));
    add_warnings(night, json_object_get(built, "images"));
    json_t *counts = json_object_get(night->result, "counts");
    img_json_each (json_object_get(built, "images"), image) {
        const char *fate = img_json_is(image, "action", "build") ? "built" : "unchanged";
        if (img_json_text(image, "error"))
            fate = "failed";
        else if (!img_json_is(image, "action", "build") && json_object_get(image, "checks"))
            fate = "tested";
        json_object_set_new(counts, fate, json_integer(img_json_int(counts, fate) + 1));
    }
}

static void look_at_bases(const Night *night)
{
    g_autoptr(json_t) found = img_command_run(img_command_bases, night->home, night->copy,
                                              night->request, night->shared, night->task);
    img_json_each (json_object_get(found, "bases"), base) {
        if (!img_json_flag(base, "locked") ||
            !img_text_matches("moved|gone", img_json_text(base, "state")))
            continue;
        g_autofree char *names = img_json_join(json_object_get(base, "images"), " ");
        json_array_append_new(
            json_object_get(night->result, "warnings"),
            json_sprintf("the locked base %s is %s upstream%s; run: imgctl lock --update %s",
                         img_json_text(base, "ref"), img_json_text(base, "state"),
                         img_json_flag(base, "mirrored") ? ", but mirrored" : "", names));
    }
}

/* An image that has never been promoted counts from the first night that saw it. */
static void look_for_stale(const Night *night, gint64 limit)
{
    img_json_each (json_object_get(night->result, "images"), image) {
        g_autoptr(json_t) first =
            img_db_row(night->service->db,
                       "SELECT submitted FROM outcomes JOIN jobs ON job = id WHERE name = ?1 ORDER "
                       "BY job LIMIT 1",
                       json_pack("[O]", json_object_get(image, "name")), NULL);
        gint64 promoted = img_clock_parse(img_json_text(image, "promoted_at")),
               since = promoted ? promoted : img_json_int(first, "submitted");
        gint64 seconds = (img_clock_now() - since) / G_USEC_PER_SEC;
        g_autofree char *age = img_units_duration(seconds);
        if (since && seconds > limit)
            json_array_append_new(
                json_object_get(night->result, "warnings"),
                json_sprintf("%s has not been promoted for %s", img_json_text(image, "name"), age));
    }
}

/* An old catalog cannot tell what is still needed. */
static gboolean may_delete(const Night *night, const json_t *settings, const char *how)
{
    return img_json_flag(settings, "nightly", how) && !json_object_get(night->request, "stale");
}

/* A job with a schedule of its own keeps to that. */
static void sync_and_collect(const Night *night, const json_t *settings)
{
    img_json_each (json_object_get(settings, "sync"), job) {
        if (img_json_text(job, "schedule"))
            continue;
        g_autofree char *name = img_manage_job_name(job, job_index),
                        *what = g_strconcat("sync ", name, NULL);
        json_t *synced =
            run_step(night, what, img_command_sync, json_pack("{s[s]}", "arguments", name));
        json_object_del(synced, "tags");
        json_object_set_new(img_json_ensure(night->result, "sync", json_object), name, synced);
    }
    if (may_delete(night, settings, "gc"))
        json_object_set_new(night->result, "gc",
                            run_step(night, "gc", img_command_gc,
                                     json_pack("{sb s[]}", "apply", TRUE, "arguments")));
}

static void finish_night(const Night *night, const json_t *settings)
{
    look_at_bases(night);
    gint64 stale_after = img_units_seconds(img_json_text(settings, "nightly", "stale_after"), -1);
    if (stale_after >= 0)
        look_for_stale(night, stale_after);
    sync_and_collect(night, settings);
}

static json_t *read_settings(const Night *night, GError **error)
{
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(night->home, night->copy, error);
    if (workspace)
        img_json_set(night->result, "commit", img_json_text(night->request, "commit"));
    return workspace ? json_incref(workspace->settings) : NULL;
}

/* @paths are in the workspace. */
static gboolean fetch_with(const Night *night, const json_t *git, const ImgList *paths,
                           GError **error)
{
    g_autofree char *folder = img_service_path(night->service, "checkout");
    g_autoptr(ImgList) from_top = img_list_new();
    img_list_each (paths, path)
        img_list_addf(from_top, "./%s/%s", img_text_or(img_json_text(git, "folder"), "."), path);
    return img_fetch_checkout(
        night->task, img_json_text(git, "url"), img_text_or(img_json_text(git, "branch"), "main"),
        folder, from_top, img_units_seconds(img_json_text(git, "timeout"), FETCH_LIMIT_S), error);
}

/* Only the submodules that builds read are fetched, and it takes the catalog to tell which. */
static gboolean fetch_all_inputs(const Night *night, const json_t *git, const char *checkout,
                                 GError **error)
{
    g_autoptr(ImgList) recipes = img_workspace_all_paths(NULL);
    if (!fetch_with(night, git, recipes, error))
        return FALSE;
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(checkout, NULL, error);
    if (!workspace)
        return FALSE;
    g_autoptr(ImgList) all = img_workspace_all_paths(workspace);
    g_autoptr(ImgList) submodules = img_git_submodules(checkout, all);
    return img_count(submodules) == 0 || fetch_with(night, git, all, error);
}

/* Without the branch the night stops: building an older checkout would move `latest` back. It is
 * read as any revision is, so that it has the same keys. */
static ImgWorkspace *fetch(Night *night, const json_t *settings, const char *checkout,
                           GError **error)
{
    img_task_say(night->task, IMG_EVENT_NOTE, "fetching the catalog");
    if (!fetch_all_inputs(night, img_json_get(settings, "nightly", "git"), checkout, error))
        return NULL;
    json_object_del(night->request, "submitted"); /* The catalog is as new as this moment. */
    json_object_del(night->request, "stale");
    ImgWorkspace *workspace = img_workspace_open_revision(checkout, "HEAD", error);
    if (workspace)
        img_json_set(night->result, "commit", workspace->commit);
    return workspace;
}

json_t *img_nightly_run(ImgService *service, const char *copy, json_t *request,
                        const ImgShared *shared, ImgTask *task)
{
    json_t *result =
        json_pack("{si s[] s[] s[] s{si si si si}}", "status", IMG_STATUS_OK, "images", "failures",
                  "warnings", "counts", "built", 0, "tested", 0, "unchanged", 0, "failed", 0);
    ImgShared own = *shared;
    Night night = {service, service->home, copy, request, result, &own, task};
    g_autoptr(GError) cause = NULL;
    if (img_json_text(request, "stale", "why"))
        json_array_append_new(
            json_object_get(result, "warnings"),
            json_sprintf("the catalog is broken, so the last good one was used: %s",
                         img_json_text(request, "stale", "why")));
    g_autoptr(json_t) local = read_settings(&night, &cause);
    g_autofree char *checkout = img_nightly_checkout(service, local);
    g_autoptr(ImgWorkspace) fetched = checkout ? fetch(&night, local, checkout, &cause) : NULL;
    own.workspace = fetched;
    const json_t *settings = fetched ? fetched->settings : local;
    if (!cause) {
        if (may_delete(&night, settings, "prune"))
            json_object_set_new(result, "prune",
                                run_step(&night, "prune", img_command_prune, json_object()));
        build(&night);
        if (img_json_int(result, "status") != IMG_STATUS_CANCELLED)
            finish_night(&night, settings);
    } else {
        add_failure(&night, "the catalog", cause->message, img_error_status(cause));
    }
    g_clear_error(&cause);
    if (img_json_int(result, "status") != IMG_STATUS_CANCELLED &&
        !img_webhook_send(local, result, &cause))
        json_array_append_new(json_object_get(result, "warnings"),
                              json_sprintf("the webhook failed: %s", cause->message));
    return result;
}
