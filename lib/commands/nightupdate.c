#include "commands/nightupdate.h"

#include "commands/handlers.h"
#include "commands/result.h"

typedef struct {
    const ImgNight *night;
    json_t *result;
    ImgLock *lock; /* With the changes so far; NULL if there are none. */
    GString *reports;
} Proposal;

/* Nothing that is published depends on it, so an update that breaks an image is a warning. */
static void warn_of_trouble(json_t *result, const json_t *update)
{
    img_json_each (json_object_get(update, "images"), image) {
        if (json_array_size(json_object_get(image, "culprits")) > 0 ||
            img_json_text(image, "error") || img_json_is(image, "verdict", "flaky"))
            img_result_warn(result, "update: %s: %s", img_json_text(image, "name"),
                            img_json_text(image, "summary"));
    }
}

static void add_changes(Proposal *proposal, const ImgCommandCall *call, const ImgLock *updated)
{
    if (img_map_size(updated) == 0)
        return;
    if (!proposal->lock)
        proposal->lock = img_lock_copy(call->inputs.lock);
    img_map_each (updated, entry)
        img_map_put(proposal->lock, entry->key, img_lock_entry_copy(entry->item));
    g_string_append_printf(proposal->reports, "\n%s", img_json_text(call->result, "report"));
}

/* Its result becomes the night's "update", and holds that of the fixes if those came before. */
static void try_updates(Proposal *proposal, gboolean security)
{
    const ImgNight *night = proposal->night;
    ImgCommand command = *night->command;
    command.security = security;
    g_autoptr(GError) cause = NULL;
    g_autoptr(ImgCommandCall) call = img_call_new(&command, &night->site, night->task, &cause);
    if (call && proposal->lock)
        call->inputs.lock = proposal->lock;
    g_autoptr(ImgLock) updated =
        call ? img_command_find_updates(call, night->memory->broken, &cause) : NULL;
    if (!updated) {
        img_result_add_failure(proposal->result, "update", cause, NULL,
                               security ? "imgctl update --security" : "imgctl update");
        return;
    }
    add_changes(proposal, call, updated);
    warn_of_trouble(proposal->result, call->result);
    json_t *fixes = json_object_get(proposal->result, "update");
    if (fixes)
        json_object_set(call->result, "security", fixes);
    json_object_set(proposal->result, "update", call->result);
}

static void commit(const Proposal *proposal, const char *subject)
{
    const ImgNight *night = proposal->night;
    const char *branch = night->settings->nightly.update_branch;
    g_autofree char *text = img_lock_format(proposal->lock);
    g_autofree char *message = g_strconcat(subject, "\n", proposal->reports->str, NULL);
    g_autoptr(GError) cause = NULL;
    g_autofree char *id = night->propose(night, text, message, &cause);
    if (!id) {
        img_result_add_failure(proposal->result, "update", cause, NULL, "imgctl update");
        return;
    }
    json_t *update = json_object_get(proposal->result, "update");
    img_json_set(update, "branch", branch);
    img_json_set(update, "commit", id);
    img_result_warn(proposal->result, "an updated lock awaits review on the branch %s", branch);
}

void img_night_update(const ImgNight *night, json_t *result)
{
    const ImgSettings *settings = night->settings;
    g_autoptr(GString) reports = g_string_new(NULL);
    Proposal proposal = {night, result, NULL, reports};
    gboolean takes_all = settings->nightly.update == IMG_PROPOSE_ALL;
    if (settings->nightly.update != IMG_PROPOSE_NOTHING && settings->pin_packages &&
        night->commit && json_object_get(result, "audit"))
        try_updates(&proposal, TRUE);
    if (takes_all)
        try_updates(&proposal, FALSE);
    if (proposal.lock)
        commit(&proposal, takes_all ? "Update the lock" : "Mend advisories in the lock");
    img_map_free(proposal.lock);
}
