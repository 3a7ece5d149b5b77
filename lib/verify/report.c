#include "verify/report.h"

#include "core/lines.h"
#include "core/secrets.h"
#include "core/text.h"

enum { FINDING_LIMIT = 20, FACT_LIMIT = 32, PACKAGE_LIMIT = 20000, FIELDS = 5 };

struct ImgReport {
    json_t *said, *failures, *warnings;
    GString *tail;
};

ImgReport *img_report_new(void)
{
    ImgReport *report = g_new(ImgReport, 1);
    *report = (ImgReport){json_pack("{s{} s[]}", "facts", "packages"), json_array(), json_array(),
                          g_string_new(NULL)};
    return report;
}

void img_report_free(ImgReport *report)
{
    json_decref(report->said);
    json_decref(report->failures);
    json_decref(report->warnings);
    g_string_free(report->tail, TRUE);
    g_free(report);
}

static json_t *make_finding(const char *status, const char *found, const char *file,
                            const char *later, const char *fix)
{
    return json_pack("{ss so so so so}", "status", status, "found", img_json_string(found), "file",
                     img_json_string(img_text_or(file, NULL)), "later",
                     img_json_string(img_text_or(later, NULL)), "fix",
                     img_json_string(img_text_or(fix, NULL)));
}

void img_report_add(ImgReport *report, const char *status, const char *found, const char *file,
                    const char *later, const char *fix)
{
    json_t *findings = img_text_is(status, "failed") ? report->failures : report->warnings;
    if (json_array_size(findings) < FINDING_LIMIT)
        json_array_append_new(findings, make_finding(status, found, file, later, fix));
}

void img_report_add_output(ImgReport *report, const char *line)
{
    img_lines_keep_tail(report->tail, line);
}

const char *img_report_output(const ImgReport *report)
{
    return report->tail->str;
}

gboolean img_report_tells_of(const ImgReport *report, ImgFault fault)
{
    img_json_each (report->failures, finding) {
        if (img_fault_is(fault, img_json_text(finding, "found")) ||
            img_fault_is(fault, report->tail->str))
            return TRUE;
    }
    return FALSE;
}

void img_report_end(ImgReport *report, const char *how, const char *text)
{
    img_json_set(report->said, how, text);
}

void img_report_take(ImgReport *report, const char *line)
{
    if (!img_text_matches("@(failed|warned|passed|skipped|host|fact|package)\\t.*", line))
        return;
    g_autofree char *valid = g_utf8_make_valid(line + 1, -1);
    g_auto(GStrv) split = g_strsplit(valid, "\t", FIELDS);
    const char *field[FIELDS] = {"", "", "", "", ""};
    gboolean is_prose = !img_text_matches("fact|package", split[0]);
    for (gsize i = 0; split[i]; i++) {
        g_autofree char *said = g_steal_pointer(&split[i]);
        split[i] = i > 0 && is_prose ? img_secrets_hide(said) : g_strdup(said);
        field[i] = g_strstrip(split[i]);
    }
    json_t *facts = json_object_get(report->said, "facts"),
           *packages = json_object_get(report->said, "packages");
    if (img_text_matches("failed|warned", field[0])) {
        img_report_add(report, field[0], field[1], field[2], field[3], field[4]);
    } else if (img_text_is(field[0], "fact")) {
        if (json_object_size(facts) < FACT_LIMIT)
            img_json_set(facts, field[1], field[2]);
    } else if (img_text_is(field[0], "package")) {
        if (json_array_size(packages) < PACKAGE_LIMIT)
            json_array_append_new(packages,
                                  json_pack("{ss ss ss ss}", "kind", field[1], "name", field[2],
                                            "version", field[3], "place", field[4]));
    } else {
        img_report_end(report, field[0], field[1]);
    }
}

const json_t *img_report_said(const ImgReport *report)
{
    return report->said;
}

static void append_finding(GString *detail, const json_t *finding)
{
    static const char *const parts[][2] = {
        {"found", ""}, {"file", ". In: "}, {"later", ". Users would see: "}, {"fix", ". Fix: "}};
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (img_json_text(finding, parts[i][0]))
            g_string_append_printf(detail, "%s%s", parts[i][1],
                                   img_json_text(finding, parts[i][0]));
    }
}

static gboolean is_silent(const ImgReport *report)
{
    return json_array_size(report->failures) == 0 && !json_object_get(report->said, "passed") &&
           !json_object_get(report->said, "skipped");
}

const char *img_report_status(const ImgReport *report, const char *waiver)
{
    if (json_array_size(report->failures) > 0 || is_silent(report))
        return waiver ? "waived" : "failed";
    if (json_array_size(report->warnings) > 0)
        return "warned";
    return json_object_get(report->said, "skipped") ? "skipped" : "passed";
}

json_t *img_report_result(const ImgReport *report, const char *id, const char *waiver)
{
    gboolean failed = img_text_is(img_report_status(report, NULL), "failed");
    json_t *findings = json_copy(report->failures);
    if (is_silent(report))
        json_array_append_new(
            findings, make_finding("failed", "the check ended without saying that it had passed",
                                   NULL, NULL, "end it with `pass` or `skip`"));
    json_array_extend(findings, report->warnings);
    g_autoptr(GString) detail = g_string_new(NULL);
    if (failed && waiver)
        g_string_printf(detail, "waived (%s): ", waiver);
    if (json_array_size(findings) == 0)
        g_string_append(detail, img_text_or(img_json_text(report->said, "skipped"),
                                            img_text_or(img_json_text(report->said, "passed"),
                                                        "ran without error")));
    img_json_each (findings, finding) {
        g_string_append(detail, finding_index ? "\n" : "");
        append_finding(detail, finding);
    }
    return json_pack("{ss ss ss so ss* so*}", "id", id, "status", img_report_status(report, waiver),
                     "detail", detail->str, "findings", findings, "waiver", failed ? waiver : NULL,
                     "output", failed ? img_json_string(report->tail->str) : NULL);
}
