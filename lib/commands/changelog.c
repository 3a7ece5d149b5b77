#include "commands/changelog.h"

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

char *img_changelog_summarise(const ImgUpdate *update)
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
        g_string_append_printf(text, "\nWith all the updates, %s failed:\n\n", update->title);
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
            img_list_add(img_map_list(rows, row->str), update->title);
        }
    }
    return rows;
}

char *img_changelog_write(const GPtrArray *updates)
{
    GString *text = g_string_new("| Image | Result |\n|---|---|\n");
    img_foreach (const ImgUpdate *, update, updates) {
        g_autofree char *summary = img_changelog_summarise(update);
        append_cell(text, update->title);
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
