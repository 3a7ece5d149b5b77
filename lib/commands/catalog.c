/* The verbs that keep the catalog and its lock. */
#include "commands/call.h"
#include "commands/handlers.h"
#include "commands/result.h"
#include "config/init.h"
#include "config/lockmerge.h"
#include "config/rewrite.h"
#include "core/text.h"
#include "lock/bases.h"
#include "lock/bump.h"
#include "lock/lock.h"
#include "lock/news.h"
#include "recipe/discover.h"

static const char *const LOCK_STATES[] = {
    [IMG_LOCK_CURRENT] = "current", [IMG_LOCK_ADDED] = "added",
    [IMG_LOCK_UPDATED] = "updated", [IMG_LOCK_REMOVED] = "removed",
    [IMG_LOCK_MOVED] = "moved",     [IMG_LOCK_GONE] = "gone",
    [IMG_LOCK_UNKNOWN] = "unknown", [IMG_LOCK_UNMIRRORED] = "unmirrored",
    [IMG_LOCK_REFUSED] = "refused", [IMG_LOCK_STALE] = "stale",
};

gboolean img_command_init(const ImgCommandCall *call, GError **error)
{
    const ImgCommand *command = call->command;
    g_autofree char *home = g_canonicalize_filename(img_text_or(command->directory, "."), NULL);
    const char *names_file = img_command_argument(command, 0);
    g_autofree char *entry = NULL;
    if (!img_init_accept(home, error) ||
        (!names_file && !img_discover(home, command->system, &entry, error)))
        return FALSE;
    if (command->system && (!entry || !img_text_matches("[a-z][a-z0-9.]*", command->system)))
        return img_fail(error, IMG_ERROR_INVALID,
                        "--system takes a name such as noble, in the folder of a project that has "
                        "a lock file or a Dockerfile");
    g_autoptr(ImgWorkspace) workspace =
        img_init(home, &(ImgInitRequest){names_file, entry, command->registry}, error);
    if (!workspace)
        return FALSE;
    g_autofree char *path = g_build_filename(workspace->home, IMG_CATALOG_PATH, NULL);
    img_json_set(call->result, "catalog", path);
    img_json_set(call->result, "mirror", workspace->settings->mirror);
    json_t *images = img_json_ensure(call->result, "images", json_array);
    img_list_each (workspace->catalog->names, name) {
        g_autoptr(ImgSpec) spec = img_spec_new(workspace, name);
        json_array_append_new(images, img_result_of_spec(workspace, spec));
    }
    return TRUE;
}

static void set_relocked(json_t *result, const ImgRelocked *relocked)
{
    json_t *images = img_json_ensure(result, "images", json_array);
    img_foreach (const ImgLockChange *, change, relocked->changes) {
        json_t *image =
            json_pack("{ss ss* ss ss*}", "name", change->name, "platform", change->platform,
                      "state", LOCK_STATES[change->state], "now", change->now);
        if (change->base) {
            img_json_set(image, "ref", change->base->ref);
            img_json_set(image, "digest", change->base->digest);
        }
        img_result_set_known(image, "detail", change->detail);
        if (change->moves)
            img_result_add_changes(img_json_ensure(image, "changes", json_array), change->moves, 0);
        img_result_set_error(image, change->error);
        json_array_append_new(images, image);
    }
    img_result_add_statuses(result, images);
    if (relocked->mirror) {
        json_object_set_new(result, "mirror", img_result_of_sync(relocked->mirror));
        img_result_add_status(result, relocked->mirror->status);
    }
}

static ImgList *names_to_update(const ImgCommandCall *call, GError **error)
{
    if (!call->command->update && call->command->arguments->len > 0)
        return img_fail_null(error, IMG_ERROR_INVALID, "a pattern goes with --update");
    if (!call->command->update)
        return img_list_new();
    g_autoptr(ImgList) names = img_call_names(call, error);
    img_list_each (names, name) {
        if (!img_catalog_require(call->inputs.workspace->catalog, name, error))
            return NULL;
    }
    return g_steal_pointer(&names);
}

gboolean img_command_lock(const ImgCommandCall *call, GError **error)
{
    const char *home = call->inputs.workspace->home;
    if (!home)
        return img_fail(
            error, IMG_ERROR_INVALID,
            "there is no workspace here to keep a lock in; start one with 'imgctl init'");
    g_autoptr(ImgList) update = names_to_update(call, error);
    if (!update)
        return FALSE;

    gboolean checking = call->command->check;
    g_autoptr(ImgRelocked) relocked =
        img_relock(call->hosts, call->task, &call->inputs, update,
                   checking ? IMG_RELOCK_AND_CHECK : IMG_RELOCK_AND_MIRROR);
    if (!img_task_check(call->task, error)) {
        img_json_ensure(call->result, "images", json_array);
        img_error_append(error, " by a signal, and the lock is as it was; run it again");
        return FALSE;
    }
    set_relocked(call->result, relocked);
    if (!checking)
        return img_lock_save_changes(call->inputs.lock, relocked->lock, home, error);
    if (!img_relocked_is_current(relocked))
        return img_fail(error, IMG_ERROR_FAILED, "the lock is not current");
    return TRUE;
}

static json_t *result_of_bumped(const ImgBumpedImage *image)
{
    json_t *result =
        json_pack("{ss ss? so ss*}", "name", image->name, "was", image->was, "problems",
                  img_result_of_problems(image->problems), "base", image->base);
    if (image->lock_error) {
        img_json_set(result, "state", LOCK_STATES[IMG_LOCK_REFUSED]);
        img_json_set(result, "detail", image->lock_error->message);
    }
    img_result_set_error(result, image->error ? image->error : image->lock_error);
    return result;
}

gboolean img_command_bump(const ImgCommandCall *call, GError **error)
{
    const ImgCommand *command = call->command;
    g_autoptr(ImgList) patterns = img_list_copy(command->arguments);
    g_ptr_array_remove_range(patterns, 0, IMG_VERBS[IMG_VERB_BUMP].least);
    ImgVersionChange change = {img_command_argument(command, 0), img_command_argument(command, 1),
                               img_command_argument(command, 2), patterns};
    g_auto(ImgDraft) bump = {0};
    gboolean is_written = FALSE;
    gboolean done = img_draft_make(call->inputs.workspace, &change, &bump, error) &&
                    img_bump(call->hosts, call->task, &call->inputs, &bump, command->dry_run,
                             &is_written, error);

    json_t *edits = bump.edits ? img_json_ensure(call->result, "edits", json_array) : NULL;
    img_foreach (const ImgEdit *, edit, bump.edits)
        json_array_append_new(edits, json_pack("{sI so so}", "line", (json_int_t)edit->line,
                                               "before", img_json_string(edit->before), "after",
                                               img_json_string(edit->after)));
    json_t *images = bump.images ? img_json_ensure(call->result, "images", json_array) : NULL;
    img_foreach (const ImgBumpedImage *, image, bump.images)
        json_array_append_new(images, result_of_bumped(image));
    img_result_add_statuses(call->result, images);
    if (bump.images && !command->dry_run)
        json_object_set_new(call->result, "written", json_boolean(is_written));
    return done;
}

static json_t *result_of_news(const ImgNews *news)
{
    json_t *result = json_pack(
        "{ss ss ss so ss? s[]}", "component", news->component, "from", news->from, "to", news->to,
        "images", img_json_from_list(news->images), "bump", news->command, "incompatible");
    g_autofree char *headline = img_news_headline(news);
    img_json_set(result, "headline", headline);
    img_foreach (const ImgMisfit *, misfit, news->misfits)
        json_array_append_new(
            json_object_get(result, "incompatible"),
            json_pack("{ss so}", "name", misfit->name, "reason", img_json_string(misfit->reason)));
    return result;
}

gboolean img_command_bases(const ImgCommandCall *call, GError **error)
{
    json_t *bases = img_json_ensure(call->result, "bases", json_array);
    g_autoptr(ImgList) names = img_call_names(call, error);
    if (!names)
        return FALSE;
    g_autoptr(GPtrArray) uses = img_bases_find(call->hosts, call->task, &call->inputs, names);
    img_foreach (const ImgBaseUse *, use, uses) {
        json_t *base = json_pack("{sn ss ss* so}", "ref", "state",
                                 img_upstream_state_name(use->upstream.state), "now",
                                 use->upstream.now, "images", img_json_from_list(use->images));
        if (use->pin)
            json_object_update_new(base, json_pack("{ss ss sb sb}", "ref", use->pin->ref, "digest",
                                                   use->pin->digest, "locked", use->locked,
                                                   "mirrored", use->pin->mirrored));
        img_result_set_error(base, use->upstream.error);
        json_array_append_new(bases, base);
    }
    img_result_add_statuses(call->result, bases);
    json_t *rows = img_json_ensure(call->result, "news", json_array);
    g_autoptr(GPtrArray) all = img_news_find(call->hosts, call->task, names);
    img_foreach (const ImgNews *, news, all)
        json_array_append_new(rows, result_of_news(news));
    return img_task_check(call->task, error);
}
