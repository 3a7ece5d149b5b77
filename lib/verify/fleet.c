#include "verify/fleet.h"

#include "core/text.h"
#include "core/version.h"
#include "spec/gpus.h"

#define VARIABLE "the variable NVIDIA_REQUIRE_CUDA"

/* NVIDIA's runtime reads the switch as Go reads a boolean. */
static const char *requirement_of(const ImgMap *variables)
{
    if (img_text_matches("1|[tT]|true|TRUE|True", img_map_get(variables, "NVIDIA_DISABLE_REQUIRE")))
        return NULL;
    return img_map_get(variables, "NVIDIA_REQUIRE_CUDA");
}

static void check_machine(const ImgWorkspace *workspace, const char *requirement,
                          const ImgMachine *machine, ImgReport *report)
{
    ImgMet met = img_gpus_requirement_met(workspace, requirement, machine);
    gboolean enforced = machine->attach != IMG_ROUTE_CDI && machine->attach != IMG_ROUTE_DEVICES;
    if (met == IMG_MET_YES || (met != IMG_MET_NO && !enforced))
        return;
    g_autofree char *condition = g_strndup(requirement, strcspn(requirement, " "));
    g_autofree char *found = g_strdup_printf(
        "the fleet's '%s' (driver %s) %s %s", machine->name,
        img_text_or(machine->driver, "unknown"),
        met == IMG_MET_NO ? "does not meet" : "is let in only if its brand is excused from",
        condition);
    g_autofree char *later =
        g_strconcat("containers do not start there: unsatisfied condition: ", condition, NULL);
    img_report_add(
        report, met == IMG_MET_NO && enforced ? IMG_CHECK_FAILED : IMG_CHECK_WARNED, found,
        VARIABLE,
        enforced ? later
                 : "containers that start, since nothing there enforces it, and may find no GPU",
        met == IMG_MET_NO ? "update that driver, or use an older CUDA"
                          : "give the machine's `brand` in the fleet");
}

void img_fleet_check(const ImgWorkspace *workspace, const ImgSpec *spec, const ImgMap *variables,
                     ImgReport *report)
{
    const char *requirement = requirement_of(variables);
    img_foreach (const ImgMachine *, machine, requirement ? spec->fleet : NULL)
        check_machine(workspace, requirement, machine, report);
    img_text_assign(&report->passed, "every machine of the fleet may start it");
}

gboolean img_fleet_check_tester(const ImgMap *variables, const char *driver_cuda, ImgReport *report)
{
    g_auto(GStrv) needed =
        img_text_capture("(?:.*[ ,])?cuda>=([0-9.]+).*", requirement_of(variables));
    if (!needed || img_version_compare_written(driver_cuda, needed[0]) >= 0)
        return FALSE;
    g_autofree char *found = g_strdup_printf("the GPU that tested it has a driver for CUDA %s, "
                                             "which does not meet cuda>=%s; the way that it "
                                             "was attached does not enforce that",
                                             driver_cuda, needed[0]);
    img_report_add(
        report, IMG_CHECK_WARNED, found, VARIABLE,
        "`docker run --gpus` refuses the image on such a machine, unless its brand is excused",
        "update that driver, or use an older CUDA");
    return TRUE;
}
