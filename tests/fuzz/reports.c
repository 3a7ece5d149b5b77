/* What comes out of an image: its loader's findings as the checks report them, and its variables.
 */
#include "commands/junit.h"
#include "commands/result.h"
#include "core/lines.h"
#include "evidence/cyclonedx.h"
#include "fuzz.h"
#include "spec/gpus.h"
#include "verify/fleet.h"

static void take_line(const char *line, void *report)
{
    img_report_take(report, line);
    img_lines_keep_tail(((ImgReport *)report)->output, line);
}

void fuzz(const char *text, gsize size)
{
    g_autoptr(ImgReport) report = img_report_new();
    ImgLines lines = {take_line, report, .limit = 512};
    img_lines_feed(&lines, text, size);
    img_lines_finish(&lines);
    g_autoptr(ImgSpec) spec = img_spec_new_blank(fuzz_workspace());
    g_autoptr(ImgMap) variables = img_map_new();
    img_map_set(variables, "NVIDIA_REQUIRE_CUDA", text);
    img_fleet_check(fuzz_workspace(), spec, variables, report);
    img_fleet_check_tester(variables, "12.4", report);
    img_array_free(img_gpus_expand(fuzz_workspace(), text, NULL));

    g_autoptr(GPtrArray) checks = img_array_new(img_check_result_free);
    g_ptr_array_add(checks, img_report_result(report, "id", size % 2 ? "why" : NULL, 0));
    g_autoptr(json_t) images = json_pack("[{ss}]", "name", "a");
    img_result_set_outcome(json_array_get(images, 0), &(ImgOutcome){.checks = checks});
    g_assert_cmpuint(json_array_size(img_json_get(json_array_get(images, 0), "checks")), ==, 1);
    g_free(img_junit_write(images));
    json_decref(img_cyclonedx_write(report->packages, "a", "b"));
}
