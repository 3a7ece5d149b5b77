#include "verify/report.h"

#include "core/secrets.h"
#include "core/text.h"

enum { FINDING_LIMIT = 20, FACT_LIMIT = 32, PACKAGE_LIMIT = 20000, USE_LIMIT = 20000 };
enum { FIELDS = 5, PACKAGE_FIELDS = 8 };

typedef enum { FAILED, WARNED, PASSED, SKIPPED, HOST, FACT, USE, PACKAGE, UNSUITED, NEED } LineKind;
static const char *const LINE_KINDS[] = {"@failed",   "@warned", "@passed", "@skipped",
                                         "@host",     "@fact",   "@use",    "@package",
                                         "@unsuited", "@need",   NULL};

ImgReport *img_report_new(void)
{
    return img_new(ImgReport, .needs = img_needs_new(), .facts = img_map_new(),
                   .uses = img_map_new(), .packages = img_packages_new(),
                   .failures = img_array_new(img_finding_free),
                   .warnings = img_array_new(img_finding_free), .output = g_string_new(NULL));
}

void img_report_free(ImgReport *report)
{
    g_free(report->passed);
    g_free(report->skipped);
    g_free(report->host);
    g_free(report->unsuited);
    img_array_free(report->needs);
    img_map_free(report->facts);
    img_map_free(report->uses);
    img_array_free(report->packages);
    img_array_free(report->failures);
    img_array_free(report->warnings);
    g_string_free(report->output, TRUE);
    g_free(report);
}

void img_report_add(ImgReport *report, ImgCheckStatus status, const char *found, const char *file,
                    const char *later, const char *fix)
{
    GPtrArray *findings = status == IMG_CHECK_FAILED ? report->failures : report->warnings;
    if (findings->len < FINDING_LIMIT)
        g_ptr_array_add(findings, img_finding_new(status, found, file, later, fix));
}

gboolean img_report_tells_of(const ImgReport *report, ImgFault fault)
{
    img_foreach (const ImgFinding *, finding, report->failures) {
        if (img_fault_is(fault, finding->found) || img_fault_is(fault, report->output->str))
            return TRUE;
    }
    return FALSE;
}

static void add_package(GPtrArray *packages, const char *const *field)
{
    ImgPackage *package = img_packages_add(packages, field[1], field[2], field[3], field[4]);
    package->arch = g_strdup(img_text_or(field[5], NULL));
    img_package_set_source(package, field[6], field[7]);
}

static void take_fields(ImgReport *report, LineKind kind, const char *const *field)
{
    switch (kind) {
    case FAILED:
    case WARNED:
        img_report_add(report, kind == FAILED ? IMG_CHECK_FAILED : IMG_CHECK_WARNED, field[1],
                       field[2], field[3], field[4]);
        break;
    case PASSED:
        img_text_assign(&report->passed, field[1]);
        break;
    case SKIPPED:
        img_text_assign(&report->skipped, field[1]);
        break;
    case HOST:
        img_text_assign(&report->host, field[1]);
        break;
    case UNSUITED:
        img_text_assign(&report->unsuited, field[1]);
        break;
    case NEED:
        img_needs_add(report->needs, field[1], field[2], field[3]);
        break;
    case FACT:
        if (img_map_size(report->facts) < FACT_LIMIT)
            img_map_set(report->facts, field[1], field[2]);
        break;
    case USE:
        /* Files of one name may lie in several places. It works if one of them does. */
        if (img_map_size(report->uses) < USE_LIMIT &&
            !img_text_is(img_map_get(report->uses, field[1]), ""))
            img_map_set(report->uses, field[1], field[2]);
        break;
    case PACKAGE:
        if (report->packages->len < PACKAGE_LIMIT)
            add_package(report->packages, field);
        break;
    }
}

void img_report_take(ImgReport *report, const char *line)
{
    if (*line != '@' || !strchr(line, '\t'))
        return;
    g_autofree char *valid = g_utf8_make_valid(line, -1);
    g_auto(GStrv) split =
        g_strsplit(valid, "\t", g_str_has_prefix(line, "@package") ? PACKAGE_FIELDS : FIELDS);
    int kind = img_text_choice(LINE_KINDS, split[0]);
    if (kind < 0)
        return;

    const char *field[PACKAGE_FIELDS] = {"", "", "", "", "", "", "", ""};
    for (gsize i = 1; split[i]; i++) {
        if (kind != FACT && kind != PACKAGE) {
            g_autofree char *said = split[i];
            split[i] = img_secrets_hide(said);
        }
        field[i] = g_strstrip(split[i]);
    }
    take_fields(report, kind, field);
}

static gboolean is_silent(const ImgReport *report)
{
    return report->failures->len == 0 && !report->passed && !report->skipped;
}

ImgCheckStatus img_report_status(const ImgReport *report, const char *waiver)
{
    if (report->failures->len > 0 || is_silent(report))
        return waiver ? IMG_CHECK_WAIVED : IMG_CHECK_FAILED;
    if (report->warnings->len > 0)
        return IMG_CHECK_WARNED;
    return report->skipped ? IMG_CHECK_SKIPPED : IMG_CHECK_PASSED;
}

static void copy_findings(GPtrArray *to, const GPtrArray *from)
{
    img_foreach (const ImgFinding *, finding, from)
        g_ptr_array_add(to, img_finding_new(finding->status, finding->found, finding->file,
                                            finding->later, finding->fix));
}

static char *describe(const ImgReport *report, const ImgCheckResult *result)
{
    if (result->findings->len == 0)
        return g_strdup(
            img_text_or(report->skipped, img_text_or(report->passed, "ran without error")));

    GString *detail = g_string_new(NULL);
    if (result->waiver)
        g_string_printf(detail, "waived (%s): ", result->waiver);
    img_foreach (const ImgFinding *, finding, result->findings) {
        g_string_append_printf(detail, "%s%s", finding_index > 0 ? "\n" : "", finding->found);
        if (finding->file)
            g_string_append_printf(detail, ". In: %s", finding->file);
        if (finding->later)
            g_string_append_printf(detail, ". Users would see: %s", finding->later);
        if (finding->fix)
            g_string_append_printf(detail, ". Fix: %s", finding->fix);
    }
    return g_string_free(detail, FALSE);
}

ImgCheckResult *img_report_result(const ImgReport *report, const char *id, const char *waiver,
                                  double seconds)
{
    ImgCheckResult *result =
        img_new(ImgCheckResult, g_strdup(id), img_report_status(report, waiver),
                .findings = img_array_new(img_finding_free), .seconds = seconds);
    copy_findings(result->findings, report->failures);
    if (is_silent(report))
        g_ptr_array_add(result->findings,
                        img_finding_new(IMG_CHECK_FAILED,
                                        "the check ended without saying that it had passed", NULL,
                                        NULL, "end it with `pass` or `skip`"));
    copy_findings(result->findings, report->warnings);
    if (img_report_status(report, NULL) == IMG_CHECK_FAILED) {
        result->output = g_strdup(report->output->str);
        result->waiver = g_strdup(waiver);
    }
    result->detail = describe(report, result);
    return result;
}
