#include "service/nightly.h"

#include "commands/night.h"
#include "config/inputs.h"
#include "config/lockfile.h"
#include "core/text.h"
#include "files/fetch.h"
#include "files/git.h"
#include "files/propose.h"
#include "service/webhook.h"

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

json_t *img_nightly_run(ImgService *service, const ImgCommand *command, const ImgSite *site,
                        ImgTask *task)
{
    g_autoptr(GError) obstacle = NULL;
    g_autoptr(ImgSettings) local = read_settings(site, &obstacle);
    ImgCommand own = *command;
    ImgNight night = {&own,       *site,   task,   local, command->commit, command->stale_because,
                      first_seen, propose, service};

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
    g_autoptr(GError) cause = NULL;
    if (!img_webhook_send(local ? local->nightly.webhook_env : IMG_WEBHOOK_ENV, result, &cause))
        img_night_warn(result, "the webhook failed: %s", cause->message);
    return result;
}
