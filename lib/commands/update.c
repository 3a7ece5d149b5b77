/* The verb `update`. */
#include "lock/update.h"
#include "commands/call.h"
#include "commands/handlers.h"
#include "commands/result.h"
#include "config/lockmerge.h"
#include "core/text.h"
#include "resolve/changes.h"

enum { NAMES_LIMIT = 3 };

static char *describe_culprits(const GPtrArray *group)
{
    g_autoptr(ImgList) names = img_list_new();
    img_foreach (const ImgChange *, change, group)
        img_list_addf(names, "%s %s → %s", change->package, img_text_or(change->from, "none"),
                      img_text_or(change->to, "none"));
    return img_list_join(names, " together with ");
}

/* One line. */
static char *tell_outcome(const ImgUpdate *update)
{
    const char *error = update->error ? update->error->message : "";
    gsize count = img_count(update->changes);
    if (update->state == IMG_UPDATE_CURRENT)
        return g_strdup("nothing newer");
    if (update->state == IMG_UPDATE_FAILED)
        return g_strdup_printf("not updated: %.*s", (int)strcspn(error, "\n"), error);

    GString *text = g_string_new(NULL);
    g_string_printf(text, "%zu change%s %s", count, count == 1 ? "" : "s",
                    update->state == IMG_UPDATE_PENDING ? "to try" : "taken");
    if (update->verdict == IMG_VERDICT_PASSED_WITHOUT_GPU)
        g_string_append(text, ", checked without a GPU");
    if (update->flaky)
        g_string_append(text, "; flaky: a failure did not repeat");
    img_foreach (const GPtrArray *, group, update->culprits) {
        g_autofree char *culprits = describe_culprits(group);
        g_string_append_printf(text, "; broken by %s", culprits);
    }
    if (*error)
        g_string_append_printf(text, "; %.*s", (int)strcspn(error, "\n"), error);
    return g_string_free(text, FALSE);
}

static char *summarise(const ImgUpdate *update)
{
    g_autofree char *outcome = tell_outcome(update);
    GString *text = g_string_new(outcome);
    img_map_each (update->left, file)
        g_string_append_printf(text, "; %s is left to its own tool: %s", file->key, file->text);
    return g_string_free(text, FALSE);
}

/* Text from a server or an image stays text in a cell: no markup, and no call to a person. */
static void append_cell(GString *table, const char *text)
{
    g_string_append(table, "| ");
    for (const char *c = text; *c; c++) {
        if (strchr("\\`*~[]<>|&", *c))
            g_string_append_c(table, '\\');
        g_string_append_c(table, g_ascii_iscntrl(*c) ? ' ' : *c);
    }
    g_string_append_c(table, ' ');
}

static void append_failures(GString *text, const GPtrArray *updates)
{
    img_foreach (const ImgUpdate *, update, updates) {
        if (!update->failure)
            continue;
        g_string_append_printf(text, "\nWith all the updates, %s failed:\n\n", update->spec->title);
        g_autoptr(ImgList) lines = img_list_split(update->failure, "\r\n");
        img_list_each (lines, line)
            g_string_append_printf(text, "    %s\n", line);
    }
}

/* The start of each row -> the images that have that change. */
static ImgMap *gather_changes(const GPtrArray *updates)
{
    ImgMap *rows = img_map_new_of(img_array_free);
    img_foreach (const ImgUpdate *, update, updates) {
        img_foreach (const ImgChange *, change,
                     update->state == IMG_UPDATE_FAILED ? NULL : update->changes) {
            g_autoptr(GString) row = g_string_new(NULL);
            append_cell(row, change->kind);
            append_cell(row, change->package);
            append_cell(row, img_text_or(change->from, ""));
            append_cell(row, img_text_or(change->to, ""));
            img_list_add(img_map_list(rows, row->str), update->spec->title);
        }
    }
    return rows;
}

/* Markdown for a pull request, of these ImgUpdate: the images, their culprits, and each change
 * once. */
static char *write_report(const GPtrArray *updates)
{
    GString *text = g_string_new("| Image | Result |\n|---|---|\n");
    img_foreach (const ImgUpdate *, update, updates) {
        g_autofree char *summary = summarise(update);
        append_cell(text, update->spec->title);
        append_cell(text, summary);
        g_string_append(text, "|\n");
    }
    append_failures(text, updates);

    g_autoptr(ImgMap) rows = gather_changes(updates);
    g_autoptr(GPtrArray) sorted = img_map_sorted(rows);
    if (sorted->len > 0)
        g_string_append(text, "\n| Kind | Package | From | To | In |\n|---|---|---|---|---|\n");
    img_foreach (const ImgPair *, row, sorted) {
        gsize count = img_count(row->item);
        g_autofree char *images = count > NAMES_LIMIT ? g_strdup_printf("%zu images", count)
                                                      : img_list_join(row->item, ", ");
        g_string_append_printf(text, "%s| %s |\n", row->key, images);
    }
    return g_string_free(text, FALSE);
}

static json_t *result_of_update(const ImgUpdate *update)
{
    static const char *const states[] = {[IMG_UPDATE_CURRENT] = "current",
                                         [IMG_UPDATE_PENDING] = "pending",
                                         [IMG_UPDATE_WHOLE] = "updated",
                                         [IMG_UPDATE_PARTIAL] = "partial",
                                         [IMG_UPDATE_FAILED] = "failed"};
    gboolean has_culprits = update->culprits->len > 0;
    json_t *result =
        json_pack("{ss ss si sb si s[] s[]}", "name", update->spec->name, "state",
                  states[update->state], "status", has_culprits ? IMG_STATUS_FAILED : IMG_STATUS_OK,
                  "flaky", update->flaky, "trials", update->trials, "changes", "culprits");
    img_json_set(result, "verdict",
                 update->flaky && !has_culprits ? "flaky" : img_verdict_name(update->verdict));
    if (update->spec->platforms->len > 1)
        img_result_set_platform(result, update->spec->platform);
    img_result_add_changes(json_object_get(result, "changes"), update->changes, 0);
    img_foreach (const GPtrArray *, group, update->culprits)
        img_result_add_changes(json_object_get(result, "culprits"), group, group_index + 1);
    g_autofree char *summary = summarise(update);
    img_json_set(result, "summary", summary);
    g_autoptr(ImgList) left = img_map_keys(update->left);
    if (left->len > 0)
        json_object_set_new(result, "left_alone", img_json_from_list(left));
    img_result_set_known(result, "failure", update->failure);
    img_result_set_known(result, "log", update->log);
    img_result_set_error(result, update->error);
    return result;
}

ImgLock *img_command_find_updates(const ImgCommandCall *call, GError **error)
{
    json_t *images = img_json_ensure(call->result, "images", json_array);
    g_autoptr(ImgList) names = img_call_names(call, error);
    if (!names)
        return NULL;
    img_list_each (names, name) {
        if (!img_catalog_require(call->inputs.workspace->catalog, name, error))
            return NULL;
    }

    g_autoptr(GPtrArray) updates =
        img_update_all(call->hosts, call->task, &call->inputs, names, call->command->dry_run);
    ImgLock *updated = img_lock_new();
    img_foreach (const ImgUpdate *, update, updates) {
        json_array_append_new(images, result_of_update(update));
        if (update->entry)
            img_map_put(updated, update->spec->id, img_lock_entry_copy(update->entry));
    }
    img_result_add_statuses(call->result, images);
    g_autofree char *report = write_report(updates);
    img_json_set(call->result, "report", report);
    return updated;
}

gboolean img_command_update(const ImgCommandCall *call, GError **error)
{
    const char *home = call->inputs.workspace->home;
    if (!home)
        return img_fail(
            error, IMG_ERROR_INVALID,
            "there is no workspace here to keep a lock in; start one with 'imgctl init'");
    g_autoptr(ImgLock) updated = img_command_find_updates(call, error);
    if (!updated || img_map_size(updated) == 0)
        return updated != NULL;

    /* What has passed is saved even after Ctrl-C. */
    g_autoptr(ImgLock) lock = img_lock_copy(call->inputs.lock);
    img_map_each (updated, entry)
        img_map_put(lock, entry->key, img_lock_entry_copy(entry->item));
    return img_lock_save_changes(call->inputs.lock, lock, home, error);
}
