#include "lock/report.h"

#include "core/text.h"
#include "lock/mends.h"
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
        return g_strdup(update->is_narrow ? "nothing moved" : "nothing newer");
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

ImgList *img_update_list_mended(const ImgUpdate *update)
{
    ImgList *mended = img_list_new();
    img_foreach (const ImgMend *, mend, update->state == IMG_UPDATE_FAILED ? NULL : update->mends) {
        img_list_each (mend->advisories, title)
            img_list_add_once(mended, img_list_has(mend->left, title) ? NULL : title);
    }
    return mended;
}

static void append_mends(GString *text, const ImgUpdate *update)
{
    g_autoptr(ImgList) mended = img_update_list_mended(update), stuck = img_list_new();
    if (mended->len > 0)
        g_string_append_printf(text, "; mends %u advisor%s", mended->len,
                               mended->len == 1 ? "y" : "ies");
    img_foreach (const ImgMend *, mend, update->mends)
        img_list_add_once(stuck, mend->obstacle && mend->left ? mend->name : NULL);
    g_autofree char *names = img_list_join(stuck, ", "),
                    *passed_over = img_list_join(update->passed_over, ", ");
    if (*names)
        g_string_append_printf(text, "; not mended: %s", names);
    if (*passed_over)
        g_string_append_printf(text, "; known to break it: %s", passed_over);
}

char *img_update_summarise(const ImgUpdate *update)
{
    g_autofree char *outcome = tell_outcome(update);
    GString *text = g_string_new(outcome);
    append_mends(text, update);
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

static void gather_mend(ImgMap *rows, const ImgUpdate *update, const ImgMend *mend,
                        const char *title)
{
    gboolean is_left = !*title || img_list_has(mend->left, title);
    g_autofree char *package = g_strconcat(mend->name, " ", mend->version, NULL);
    g_autoptr(GString) row = g_string_new(NULL);
    append_cell(row, title);
    append_cell(row, package);
    append_cell(row, is_left ? img_text_or(mend->obstacle, "not mended") : "mended");
    img_list_add_once(img_map_list(rows, row->str), update->spec->title);
}

/* The start of each row -> the images of which it is true. */
static ImgMap *gather_mends(const GPtrArray *updates)
{
    ImgMap *rows = img_map_new_of(img_array_free);
    img_foreach (const ImgUpdate *, update, updates) {
        img_foreach (const ImgMend *, mend,
                     update->state == IMG_UPDATE_FAILED ? NULL : update->mends) {
            img_list_each (mend->advisories, title)
                gather_mend(rows, update, mend, title);
            img_list_each (mend->left, title)
                gather_mend(rows, update, mend, title);
            if (mend->advisories->len == 0 && mend->obstacle)
                gather_mend(rows, update, mend, "");
        }
    }
    return rows;
}

static void append_table(GString *text, const char *head, const ImgMap *rows)
{
    g_autoptr(GPtrArray) sorted = img_map_sorted(rows);
    if (sorted->len > 0)
        g_string_append(text, head);
    img_foreach (const ImgPair *, row, sorted) {
        gsize count = img_count(row->item);
        g_autofree char *images = count > NAMES_LIMIT ? g_strdup_printf("%zu images", count)
                                                      : img_list_join(row->item, ", ");
        g_string_append_printf(text, "%s| %s |\n", row->key, images);
    }
}

char *img_update_write_report(const GPtrArray *updates)
{
    GString *text = g_string_new("| Image | Result |\n|---|---|\n");
    img_foreach (const ImgUpdate *, update, updates) {
        g_autofree char *summary = img_update_summarise(update);
        append_cell(text, update->spec->title);
        append_cell(text, summary);
        g_string_append(text, "|\n");
    }
    append_failures(text, updates);

    g_autoptr(ImgMap) mends = gather_mends(updates), changes = gather_changes(updates);
    append_table(text, "\n| Advisory | Package | Result | In |\n|---|---|---|---|\n", mends);
    append_table(text, "\n| Kind | Package | From | To | In |\n|---|---|---|---|---|\n", changes);
    return g_string_free(text, FALSE);
}
