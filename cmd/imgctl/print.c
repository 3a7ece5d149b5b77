#include "print.h"

#include "core/units.h"

void print_harmless(FILE *stream, const char *text)
{
    g_autofree char *copy = g_strdup(text);
    for (char *c = copy; *c; c++) {
        if (g_ascii_iscntrl(*c) && *c != '\n' && *c != '\t')
            *c = ' ';
    }
    (void)fputs(copy, stream);
}

void print_indented(FILE *stream, const char *indent, const char *text)
{
    g_autoptr(ImgList) lines = img_list_split(text, "\n");
    img_list_each (lines, each) {
        g_autofree char *line = g_strconcat(indent, each, "\n", NULL);
        print_harmless(stream, line);
    }
}

static char *cell_text(const json_t *row, const char *column)
{
    const json_t *value = json_object_get(row, column);
    if (json_is_array(value))
        return img_json_join(value, ", ");
    if (json_is_number(value))
        return img_json_dump(value);
    const char *text = img_text_or(json_string_value(value), "-");
    if (img_json_is(row, "error", text))
        return g_strdup("see below");
    return img_text_first_line(text);
}

static char *choose_columns(const json_t *rows, const char *columns)
{
    g_autoptr(ImgList) all = img_list_split(columns, " "), chosen = img_list_new();
    img_list_each (all, column) {
        gboolean is_shown = *column != '?';
        const char *name = column + !is_shown;
        img_json_each (rows, row)
            is_shown |= json_object_get(row, name) != NULL;
        img_list_add(chosen, is_shown ? name : NULL);
    }
    return img_list_join(chosen, " ");
}

void print_table(const json_t *rows, const char *columns, gboolean with_headings)
{
    g_autofree char *shown = choose_columns(rows, columns);
    g_auto(GStrv) names = g_strsplit(shown, " ", -1);
    g_autofree int *widths = g_new0(int, g_strv_length(names));
    g_autoptr(json_t) all = json_array(), headings = json_object();
    for (guint i = 0; names[i]; i++) {
        g_autofree char *heading = g_ascii_strup(names[i], -1);
        img_json_set(headings, names[i], heading);
    }
    if (with_headings && json_array_size(rows) > 0)
        json_array_append(all, headings);
    json_array_extend(all, (json_t *)rows);
    img_json_each (all, row) {
        for (guint i = 0; names[i] && names[i + 1]; i++) {
            g_autofree char *text = cell_text(row, names[i]);
            widths[i] = MAX(widths[i], (int)strlen(text));
        }
    }
    img_json_each (all, row) {
        for (guint i = 0; names[i]; i++) {
            g_autofree char *text = cell_text(row, names[i]);
            g_autofree char *padded =
                g_strdup_printf("%-*s%s", widths[i], text, names[i + 1] ? "  " : "\n");
            print_harmless(stdout, padded);
        }
    }
}

void print_spec(const json_t *result)
{
    if (!img_json_text(result, "os"))
        return;
    printf("%-12s%s\n", "name", img_json_text(result, "name"));
    printf("%-12s%s %s, %s\n", "system", img_json_text(result, "os"),
           img_json_text(result, "os_version"), img_json_text(result, "arch"));
    img_json_each_member (json_object_get(result, "versions"), component, version) {
        if (json_string_length(version) > 0)
            printf("%-11s %s\n", component, json_string_value(version));
    }
    static const char *const others[] = {"nvcc_host",  "toolkit", "from",
                                         "components", "labels",  "tags"};
    if (img_text_matches("runtime|base", img_json_text(result, "flavour")))
        printf("%-12s%s\n", "flavour", img_json_text(result, "flavour"));
    g_autofree char *platforms = cell_text(result, "platforms");
    if (json_array_size(json_object_get(result, "platforms")) > 1)
        printf("%-12s%s\n", "platforms", platforms);
    for (gsize i = 0; i < G_N_ELEMENTS(others); i++) {
        g_autofree char *text = cell_text(result, others[i]);
        if (*text && !img_text_is(text, "-"))
            printf("%-12s%s\n", others[i], text);
    }
}

void print_checks(const json_t *checks)
{
    static const char *const parts[][2] = {
        {"file", "in"}, {"later", "users would see"}, {"fix", "fix"}};
    g_autoptr(json_t) rows = json_array();
    img_json_each (checks, each) {
        g_autoptr(json_t) check = json_copy(each);
        if (img_json_text(each, "machine"))
            img_json_setf(check, "id", "%s on %s", img_json_text(each, "id"),
                          img_json_text(each, "machine"));
        const json_t *findings = json_object_get(check, "findings");
        if (json_array_size(findings) == 0)
            json_array_append(rows, check);
        img_json_each (findings, finding) {
            json_array_append_new(
                rows,
                json_pack("{sO sO sO}", "id", json_object_get(check, "id"), "status",
                          json_object_get(img_json_is(check, "status", "waived") ? check : finding,
                                          "status"),
                          "detail", json_object_get(finding, "found")));
            for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
                if (img_json_text(finding, parts[i][0]))
                    json_array_append_new(rows, json_pack("{ss ss ss+++}", "id", " ", "status", " ",
                                                          "detail", "  ", parts[i][1], ": ",
                                                          img_json_text(finding, parts[i][0])));
            }
        }
        if (img_json_text(check, "waiver"))
            json_array_append_new(rows, json_pack("{ss ss ss+}", "id", " ", "status", " ", "detail",
                                                  "  waived: ", img_json_text(check, "waiver")));
    }
    print_table(rows, "id status detail", FALSE);
}

void print_failures(FILE *stream, const json_t *result)
{
    (void)fflush(stdout);
    gboolean was_cancelled = img_json_int(result, "status") == IMG_STATUS_CANCELLED;
    img_json_each (json_object_get(result, "failures"), failure) {
        g_autofree char *images = img_json_join(json_object_get(failure, "images"), "\n");
        (void)fputc('\n', stream);
        /* What a cancellation cut short is the only kind that has no line to reproduce it. */
        const char *lead = "failed: ";
        if (img_json_is(failure, "fault", "host"))
            lead = was_cancelled && !img_json_text(failure, "reproduce") ? "not done: "
                                                                         : "stopped by the host: ";
        print_indented(stream, lead, images);
        print_indented(stream, "  ", img_json_text(failure, "detail"));
        print_indented(stream, "  the whole log: ", img_json_text(failure, "log"));
        print_indented(stream, "  reproduce: ", img_json_text(failure, "reproduce"));
    }
}

void print_errors(const json_t *items, const char *label)
{
    (void)fflush(stdout);
    img_json_each (items, item) {
        g_autofree char *indent =
            g_strconcat(img_text_or(img_json_text(item, label), "imgctl"), ": ", NULL);
        print_indented(stderr, indent, img_json_text(item, "error"));
    }
}

void print_gpu(const char *lead, const json_t *verdict)
{
    const json_t *gpu = json_object_get(verdict, "gpu");
    if (!json_is_object(gpu))
        return;
    g_autofree char *words =
        g_strdup_printf("%s, %s, driver %s", img_text_or(img_json_text(gpu, "name"), "?"),
                        img_text_or(img_json_text(gpu, "arch"), "?"),
                        img_text_or(img_json_text(gpu, "driver"), "?"));
    print_indented(stdout, lead, words);
}

void print_databases(const json_t *result)
{
    img_json_each (json_object_get(result, "databases"), database) {
        g_autofree char *lead = g_strdup_printf(
            "warning: the database for %s is %s: ", img_json_text(database, "ecosystem"),
            img_json_text(database, "state"));
        print_indented(stderr, lead, img_json_text(database, "detail"));
    }
}

void print_night(const json_t *night)
{
    const json_t *counts = json_object_get(night, "counts");
    if (counts)
        printf("%d built, %d tested, %d unchanged, %d failed\n", (int)img_json_int(counts, "built"),
               (int)img_json_int(counts, "tested"), (int)img_json_int(counts, "unchanged"),
               (int)img_json_int(counts, "failed"));
    g_autofree char *cost = print_cost(night);
    if (json_object_get(night, "to_pull"))
        printf("the updates add up to %s to pull\n", cost);
    img_json_each (json_object_get(night, "warnings"), warning)
        print_indented(stdout, "warning: ", json_string_value(warning));
    img_json_each (json_object_get(night, "news"), item)
        print_indented(stdout, "news: ", json_string_value(item));
}

char *print_cost(const json_t *result)
{
    g_autofree char *least = img_units_size(img_json_int(result, "to_pull"));
    g_autofree char *most = img_units_size(img_json_int(result, "to_pull_classic"));
    if (img_text_is(least, most))
        return g_steal_pointer(&least);
    return g_strdup_printf("%s (%s with Docker's classic store)", least, most);
}

void print_costs(const json_t *images)
{
    img_json_each (images, image) {
        if (!json_object_get(image, "to_pull"))
            continue;
        g_autofree char *whole = img_units_size(img_json_int(image, "compressed"));
        g_autofree char *cost = print_cost(image);
        g_autofree char *line = g_strdup_printf("%s is %s, of which a runner pulls %s\n",
                                                img_json_text(image, "name"), whole, cost);
        print_harmless(stdout, line);
    }
}
