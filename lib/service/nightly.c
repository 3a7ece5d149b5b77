#include "service/nightly.h"

#include "commands/night.h"
#include "commands/result.h"
#include "config/inputs.h"
#include "config/lockfile.h"
#include "core/text.h"
#include "core/units.h"
#include "files/fetch.h"
#include "files/git.h"
#include "files/propose.h"
#include "http/retry.h"
#include "service/job.h"

enum { WEBHOOK_LIMIT_S = 60, STALL_LIMIT_S = 10, LINE_LIMIT = 20 };

char *img_nightly_checkout(const ImgService *service, const ImgSettings *settings)
{
    if (!settings || !settings->nightly.git.url)
        return NULL;
    g_autofree char *inner = g_canonicalize_filename(settings->nightly.git.folder, "/");
    return img_service_path(service, "checkout%s", inner[1] ? inner : "");
}

/* @paths are in the workspace. */
static gboolean fetch_with(const ImgService *service, ImgTask *task, const ImgGitSettings *git,
                           const ImgList *paths, GError **error)
{
    g_autofree char *folder = img_service_path(service, "checkout");
    g_autoptr(ImgList) from_top = img_list_new();
    img_list_each (paths, path)
        img_list_addf(from_top, "./%s/%s", git->folder, path);
    return img_fetch_checkout(task, git->url, git->branch, folder, from_top, git->timeout, error);
}

/* Only the submodules that builds read are fetched, and it takes the catalog to tell which. The
 * branch is read as any revision is, so that it has the same keys. */
static ImgWorkspace *fetch(const ImgService *service, ImgTask *task, const ImgSettings *settings,
                           GError **error)
{
    img_task_say(task, IMG_EVENT_NOTE, "fetching the catalog");
    g_autoptr(ImgList) recipes = img_workspace_all_paths(NULL);
    if (!fetch_with(service, task, &settings->nightly.git, recipes, error))
        return NULL;
    g_autofree char *checkout = img_nightly_checkout(service, settings);
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(checkout, NULL, error);
    if (!workspace)
        return NULL;
    g_autoptr(ImgList) all = img_workspace_all_paths(workspace);
    g_autoptr(ImgList) submodules = img_git_submodules(checkout, all);
    if (img_count(submodules) > 0 && !fetch_with(service, task, &settings->nightly.git, all, error))
        return NULL;
    return img_workspace_open_revision(checkout, "HEAD", error);
}

static gint64 first_seen(const char *name, void *service)
{
    gint64 first = img_db_number(
        ((ImgService *)service)->db,
        "SELECT submitted FROM outcomes JOIN jobs ON job = id WHERE name = ?1 ORDER BY job LIMIT 1",
        json_pack("[o]", img_json_string(name)), NULL);
    return MAX(first, 0);
}

static ImgSettings *read_settings(const ImgSite *site, GError **error)
{
    g_autoptr(ImgWorkspace) workspace = img_workspace_open(site->home, site->copy, error);
    return workspace ? img_settings_ref(workspace->settings) : NULL;
}

/* The branch is made where the catalog came from: at `nightly.git`, else in the workspace's own
 * repository. */
static char *propose(const ImgNight *night, const char *lock, const char *message, GError **error)
{
    const ImgWorkspace *fetched = night->site.workspace;
    ImgProposal proposal = {fetched ? fetched->home : night->site.home,
                            night->commit,
                            night->settings->nightly.update_branch,
                            IMG_LOCK_PATH,
                            lock,
                            message};
    if (!night->commit)
        return img_fail_null(
            error, IMG_ERROR_INVALID,
            "nightly.update: the workspace is not in git, so there is nowhere to commit the lock");
    if (!fetched)
        return img_propose_here(&proposal, error);
    g_autoptr(ImgSettings) local = read_settings(&night->site, error);
    if (!local)
        return NULL;
    const ImgGitSettings *git = &local->nightly.git;
    if (img_text_is(proposal.branch, git->branch))
        return img_fail_null(error, IMG_ERROR_INVALID,
                             "nightly.update_branch: %s is the catalog's own branch; name another",
                             git->branch);
    return img_propose_remotely(night->task, &proposal, git->url, git->timeout, error);
}

static char *summarise(const json_t *night)
{
    g_auto(ImgJobSummary) summary = img_job_summary_read(night);
    g_autoptr(GString) text = g_string_new(NULL);
    int held = 0;
    img_json_each (json_object_get(night, "images"), image)
        held += img_json_text(image, "held") != NULL;
    g_autofree char *holds =
        held ? g_strdup_printf(", with %d held by a rollback", held) : g_strdup("");
    g_string_printf(
        text, "imgd on %s: the night was %s%s. %d built, %d tested, %d unchanged, %d failed.",
        g_get_host_name(), img_json_int(night, "status") == IMG_STATUS_OK ? "green" : "red", holds,
        summary.built, summary.tested, summary.unchanged, summary.failed);
    g_autofree char *cost = img_units_size(img_json_int(night, "to_pull"));
    if (json_object_get(night, "to_pull"))
        g_string_append_printf(text, " The updates add up to %s to pull.", cost);
    img_foreach (const ImgJobFailure *, failure, summary.failures) {
        if (failure_index == LINE_LIMIT)
            break;
        g_autofree char *subjects = img_list_join(failure->subjects, ", ");
        g_string_append_printf(text, "\n• %s fault in %.600s: %.400s",
                               failure->by_host ? "host" : "image", subjects, failure->cause);
        if (failure->reproduce)
            g_string_append_printf(text, " Reproduce: `%s`", failure->reproduce);
    }
    int others = 0;
    img_list_each (summary.warnings, warning) {
        if (g_str_has_prefix(warning, IMG_NEW_ADVISORY) || others++ < LINE_LIMIT)
            g_string_append_printf(text, "\n• warning: %.600s", warning);
    }
    img_json_each (json_object_get(night, "first_told"), news)
        g_string_append_printf(text, "\n• news: %.900s", json_string_value(news));
    /* Slack would read <!channel> in a build's output as a call to everyone. */
    g_string_replace(text, "&", "&amp;", 0);
    g_string_replace(text, "<", "&lt;", 0);
    g_string_replace(text, ">", "&gt;", 0);
    g_autoptr(json_t) message = json_pack("{so}", "text", img_json_string(text->str));
    return img_json_dump(message);
}

/* Posts {"text": ...}, as Slack takes it, to the URL in the environment's @variable. Does nothing
 * if that is not set. No error holds the URL's path. */
static gboolean send_webhook(const char *variable, const json_t *night, GError **error)
{
    const char *url = g_getenv(variable);
    if (!img_text_or(url, NULL))
        return TRUE;
    char *text = summarise(night);
    g_autoptr(GBytes) body = g_bytes_new_take(text, strlen(text));
    g_autoptr(ImgHttp) http = img_http_new(&(ImgHttpOptions){0});
    /* A night that ran out of time is news too. */
    g_autoptr(ImgTask) task = img_task_child(NULL, NULL, WEBHOOK_LIMIT_S);
    g_autoptr(GError) cause = NULL;
    ImgRetry retry = {0};
    do {
        ImgRequest request = {
            "POST", url, {"Content-Type: application/json"}, body, .stall_limit = STALL_LIMIT_S};
        g_autoptr(ImgResponse) response = img_http_start(http, task, &request, &cause);
        int status = response ? img_response_status(response) : 0;
        if (status / 100 == 2)
            return TRUE;
        if (response) {
            img_retry_heed(&retry, response);
            g_set_error(&cause, IMG_ERROR,
                        status == 429 || status >= 500 ? IMG_ERROR_TRANSIENT : IMG_ERROR_DENIED,
                        "it answered %d", status);
        }
    } while (img_retry_again(&retry, task, &cause));
    return img_pass_on(error, cause);
}

json_t *img_nightly_run(ImgService *service, const ImgCommand *command, const ImgSite *site,
                        ImgTask *task)
{
    g_autoptr(GError) obstacle = NULL;
    g_autoptr(ImgSettings) local = read_settings(site, &obstacle);
    g_autofree char *path = img_service_path(service, "nights.json");
    g_autoptr(GError) amnesia = NULL;
    g_auto(ImgMemory) memory = {0};
    img_memory_load(path, &memory, &amnesia);
    g_autoptr(ImgMap) told_before = img_map_copy(memory.told);
    ImgCommand own = *command;
    ImgNight night = {&own,       *site,   task,    local,  command->commit, command->stale_because,
                      first_seen, propose, service, &memory};

    /* Without the branch the night stops: building an older checkout would move `latest` back. */
    g_autoptr(ImgWorkspace) fetched = NULL;
    if (local && local->nightly.git.url)
        fetched = fetch(service, task, local, &obstacle);
    if (fetched) {
        night.site.workspace = fetched;
        night.settings = fetched->settings;
        night.commit = fetched->commit;
        own.submitted = 0; /* The catalog is as new as this moment. */
        own.stale_because = NULL;
    }

    json_t *result = img_night_run(&night, obstacle);
    if (img_json_int(result, "status") == IMG_STATUS_CANCELLED)
        return result;
    if (amnesia)
        img_result_warn(result, "what earlier nights told and tried is not known: %s; delete it",
                        amnesia->message);
    g_autoptr(GError) cause = NULL, unsaved = NULL;
    if (!send_webhook(local ? local->nightly.webhook_env : IMG_WEBHOOK_ENV, result, &cause))
        img_result_warn(result, "the webhook failed: %s", cause->message);

    /* What the webhook did not hear is new tomorrow too. */
    ImgMemory kept = {cause ? told_before : memory.told, memory.broken};
    gboolean has_notes = img_map_size(kept.told) + img_map_size(kept.broken) > 0;
    if (has_notes && !amnesia && !img_memory_save(&kept, path, &unsaved))
        img_result_warn(result, "%s", unsaved->message);
    return result;
}
