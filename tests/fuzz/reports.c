/* What comes out of an image: its loader's findings as the checks report them, and its variables.
 */
#include "core/lines.h"
#include "fuzz.h"
#include "spec/gpus.h"
#include "verify/fleet.h"
#include "verify/junit.h"
#include "verify/packages.h"

static void take_line(const char *line, void *report)
{
    img_report_take(report, line);
    img_report_add_output(report, line);
}

void fuzz(const char *text, gsize size)
{
    g_autoptr(ImgReport) report = img_report_new();
    ImgLines lines = {take_line, report, .limit = 512};
    img_lines_feed(&lines, text, size);
    img_lines_finish(&lines);
    g_autoptr(ImgSpec) spec = img_spec_new_blank(fuzz_workspace());
    g_autoptr(json_t) variables = json_pack("{so}", "NVIDIA_REQUIRE_CUDA", img_json_string(text));
    img_fleet_check(fuzz_workspace(), spec, variables, report);
    img_fleet_check_tester(variables, "12.4", report);
    json_decref(img_gpus_expand(fuzz_workspace(), text, NULL));
    g_autoptr(json_t) images = json_pack("[{ss s[o]}]", "name", "a", "checks",
                                         img_report_result(report, "id", size % 2 ? "why" : NULL));
    g_assert_nonnull(images);
    g_free(img_junit_write(images));
    json_decref(img_packages_cyclonedx(json_object_get(img_report_said(report), "packages"), "a",
                                       "b", "debian"));
}
