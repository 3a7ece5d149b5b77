#include "verify/fleet.h"

#include "core/text.h"
#include "spec/gpus.h"

void img_fleet_check(const ImgWorkspace *workspace, const ImgSpec *spec, const char *requirement,
                     ImgReport *report)
{
    img_json_each (spec->fleet, machine) {
        ImgMet met = img_gpus_requirement_met(workspace, requirement, machine);
        if (met == IMG_MET_YES)
            continue;
        g_autofree char *condition = g_strndup(requirement, strcspn(requirement, " "));
        g_autofree char *found = g_strdup_printf(
            "the fleet's '%s' (driver %s) %s %s", img_json_text(machine, "name"),
            img_text_or(img_json_text(machine, "driver"), "unknown"),
            met == IMG_MET_NO ? "does not meet" : "is let in only if its brand is excused from",
            condition);
        g_autofree char *later =
            g_strconcat("containers do not start there: unsatisfied condition: ", condition, NULL);
        img_report_add(report, met == IMG_MET_NO ? "failed" : "warned", found,
                       "the variable NVIDIA_REQUIRE_CUDA", later,
                       met == IMG_MET_NO ? "update that driver, or use an older CUDA"
                                         : "give the machine's `brand` in the fleet");
    }
    img_report_take(report, "@passed\tevery machine of the fleet may start it");
}
