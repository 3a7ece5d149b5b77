#include "verify/fleet.h"

#include "core/text.h"
#include "core/version.h"
#include "spec/gpus.h"

#define VARIABLE "the variable NVIDIA_REQUIRE_CUDA"

/* NVIDIA's runtime reads the switch as Go reads a boolean. */
const char *img_fleet_requirement(const ImgMap *variables)
{
    if (img_text_matches("1|[tT]|true|TRUE|True", img_map_get(variables, "NVIDIA_DISABLE_REQUIRE")))
        return NULL;
    return img_map_get(variables, "NVIDIA_REQUIRE_CUDA");
}

static void check_machine(const ImgWorkspace *workspace, const char *requirement,
                          const ImgMachine *machine, ImgReport *report)
{
    ImgMet met = img_gpus_requirement_met(workspace, requirement, machine);
    gboolean enforced = img_gpus_may_enforce(machine);
    if (met == IMG_MET_YES || (met != IMG_MET_NO && !enforced))
        return;
    g_autofree char *condition = g_strndup(requirement, strcspn(requirement, " "));
    g_autofree char *found = g_strdup_printf(
        "the fleet's '%s' (driver %s) %s %s", machine->name,
        img_text_or(machine->driver, "unknown"),
        met == IMG_MET_NO ? "does not meet" : "is let in only if its brand is excused from",
        condition);
    g_autofree char *later =
        g_strconcat("containers do not start there if NVIDIA's hook attaches the GPU, as with "
                    "enroot and Docker before 29.2: unsatisfied condition: ",
                    condition, NULL);
    /* Its own test shows how such a machine attaches a GPU, and holds the image back if need be. */
    gboolean is_tried = machine->gate && machine->test.reach != IMG_REACH_NONE &&
                        machine->test.reach != IMG_REACH_SLURM;
    img_report_add(
        report, met == IMG_MET_NO && enforced && !is_tried ? IMG_CHECK_FAILED : IMG_CHECK_WARNED,
        found, VARIABLE,
        enforced ? later
                 : "containers that start, since nothing there enforces it, and may find no GPU",
        met == IMG_MET_NO ? "update that driver, or use an older CUDA; or, if it attaches by CDI "
                            "as newer Docker does, say `attach: cdi`"
                          : "give the machine's `brand` in the fleet");
}

void img_fleet_check(const ImgWorkspace *workspace, const ImgSpec *spec, const ImgMap *variables,
                     ImgReport *report)
{
    const char *requirement = img_fleet_requirement(variables);
    img_foreach (const ImgMachine *, machine, requirement ? spec->fleet : NULL)
        check_machine(workspace, requirement, machine, report);
    img_text_assign(&report->passed, "every machine of the fleet may start it");
}

gboolean img_fleet_check_tester(const ImgMap *variables, const char *driver_cuda, ImgReport *report)
{
    g_auto(GStrv) needed =
        img_text_capture("(?:.*[ ,])?cuda>=([0-9.]+).*", img_fleet_requirement(variables));
    if (!needed || img_version_compare_written(driver_cuda, needed[0]) >= 0)
        return FALSE;
    g_autofree char *found =
        g_strdup_printf("the GPU that tested it has a driver for CUDA %s, "
                        "which does not meet cuda>=%s; it started there all the same",
                        driver_cuda, needed[0]);
    img_report_add(
        report, IMG_CHECK_WARNED, found, VARIABLE,
        "NVIDIA's hook, which enroot and Docker before 29.2 use, refuses the image on such a "
        "machine, unless its brand is excused",
        "update that driver, or use an older CUDA");
    return TRUE;
}
