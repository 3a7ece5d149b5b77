#include "commands/junit.h"

#include "core/text.h"

/* XML has no way to write most control characters, and compilers print them for colour. */
static char *escape(const char *text)
{
    g_autofree char *plain = g_strdup(text ? text : "");
    for (char *c = plain; *c; c++) {
        if (g_ascii_iscntrl(*c) && *c != '\n' && *c != '\t')
            *c = ' ';
    }
    return g_markup_escape_text(plain, -1);
}

static void append_case(GString *xml, const char *suite, const json_t *check)
{
    static const char *const elements[][2] = {
        {"failed", "failure"}, {"skipped", "skipped"}, {"waived", "skipped"}, {"error", "error"}};
    g_autoptr(ImgList) words = img_list_of(suite);
    img_list_add(words, img_json_text(check, "platform"));
    img_list_add(words, img_json_text(check, "machine"));
    g_autofree char *group = img_list_join(words, " ");
    g_autofree char *classname = escape(group), *id = escape(img_json_text(check, "id"));
    g_autofree char *detail = escape(img_json_text(check, "detail"));
    g_autofree char *output = escape(img_json_text(check, "output"));
    g_string_append_printf(xml, "    <testcase classname=\"%s\" name=\"%s\" time=\"%.2f\">",
                           classname, id, json_number_value(json_object_get(check, "seconds")));
    for (gsize i = 0; i < G_N_ELEMENTS(elements); i++) {
        if (img_json_is(check, "status", elements[i][0]))
            g_string_append_printf(xml, "<%s message=\"%s\">%s</%s>", elements[i][1], detail,
                                   output, elements[i][1]);
    }
    g_string_append_printf(xml, "<system-out>%s</system-out></testcase>\n", detail);
}

static guint count(const json_t *checks, const char *statuses)
{
    guint found = 0;
    img_json_each (checks, check)
        found += img_text_matches(statuses, img_json_text(check, "status"));
    return found;
}

char *img_junit_write(const json_t *images)
{
    GString *xml = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    img_json_each (images, image) {
        const char *suite =
            img_text_or(img_json_text(image, "image"), img_json_text(image, "name"));
        g_autoptr(json_t) checks = json_array();
        json_array_extend(checks, json_object_get(image, "checks"));
        if (img_json_text(image, "error") && count(checks, "failed") == 0)
            json_array_append_new(checks, json_pack("{ss ss sO}", "id", "imgctl", "status", "error",
                                                    "detail", json_object_get(image, "error")));
        g_autofree char *name = escape(suite);
        g_string_append_printf(xml,
                               "  <testsuite name=\"%s\" tests=\"%zu\" failures=\"%u\" "
                               "errors=\"%u\" skipped=\"%u\">\n",
                               name, json_array_size(checks), count(checks, "failed"),
                               count(checks, "error"), count(checks, "skipped|waived"));
        img_json_each (checks, check)
            append_case(xml, suite, check);
        g_string_append(xml, "  </testsuite>\n");
    }
    return g_string_free(g_string_append(xml, "</testsuites>\n"), FALSE);
}
