#include "plan/fleet.h"

#include "config/inputs.h"
#include "core/text.h"
#include "spec/compat.h"
#include "verify/fleet.h"
#include "verify/suite.h"

/* What a Dockerfile makes of these variables is known only once it is built. */
static gboolean sets_own_requirement(const ImgWorkspace *workspace, const ImgEntry *entry)
{
    if (img_map_get(entry->env, "NVIDIA_REQUIRE_CUDA"))
        return TRUE;
    if (!entry->dockerfile)
        return FALSE;
    g_autofree char *text = img_workspace_load_text(workspace, entry->dockerfile, NULL);
    return img_text_matches(".*NVIDIA_(DISABLE_REQUIRE|REQUIRE_CUDA).*", text);
}

static void add_fleet_problems(const ImgTarget *target, const GPtrArray *findings,
                               ImgSeverity severity)
{
    img_foreach (const ImgFinding *, finding, findings)
        img_target_add_problem(
            target, severity, "fleet",
            "%s, in the NVIDIA_REQUIRE_CUDA of %s (rule fleet): %s; `waive: {fleet: "
            "<reason>}` builds it regardless",
            finding->found, target->pins->base->ref, finding->fix);
}

void img_target_check_fleet(const ImgWorkspace *workspace, const ImgTarget *target)
{
    const ImgPin *base = target->pins->base;
    const ImgEntry *entry = target->spec->entry;
    if (target->spec->fleet->len == 0)
        return;
    img_compat_check_cudnn(target->spec, workspace, base->cudnn, target->problems);
    if (img_map_get(entry->waive, IMG_FLEET_CHECK) || sets_own_requirement(workspace, entry))
        return;

    g_autoptr(ImgMap) variables = img_map_new();
    img_map_set(variables, "NVIDIA_REQUIRE_CUDA", base->requirement);
    img_map_set(variables, "NVIDIA_DISABLE_REQUIRE", base->disables_require);
    img_map_update(variables, entry->env);
    g_autoptr(ImgReport) report = img_report_new();
    img_fleet_check(workspace, target->spec, variables, report);
    add_fleet_problems(target, report->failures, IMG_PROBLEM_ERROR);
    add_fleet_problems(target, report->warnings, IMG_PROBLEM_WARNING);
}
