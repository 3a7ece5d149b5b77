#include "spec/machines.h"

#include "core/text.h"
#include "core/version.h"
#include "spec/gpus.h"
#include "spec/platforms.h"

gboolean img_machine_runs_platform(const ImgMachine *machine, const ImgSpec *spec)
{
    if (machine->platform)
        return !spec->platform || img_platforms_find(machine->platform) == spec->platform;
    const ImgPlatform *usual = img_platforms_find("amd64");
    return spec->platform == usual || !g_ptr_array_find(spec->platforms, usual, NULL);
}

GPtrArray *img_machines_gating(const ImgSpec *spec)
{
    GPtrArray *gating = g_ptr_array_new();
    img_foreach (ImgMachine *, machine, img_spec_version(spec, "rocm") ? NULL : spec->fleet) {
        if (machine->gate && img_machine_runs_platform(machine, spec))
            g_ptr_array_add(gating, machine);
    }
    return gating;
}

static char *compare_drivers(const ImgWorkspace *workspace, const ImgMachine *machine,
                             const ImgSeenGpu *seen)
{
    if (seen->driver)
        return img_version_matches(machine->driver, seen->driver)
                   ? NULL
                   : g_strdup_printf("its driver is %s, not %s", seen->driver, machine->driver);
    const ImgCudaRelease *release = img_gpus_release_of_driver(workspace, machine->driver);
    if (!seen->cuda || !release)
        return NULL;
    int order = img_version_compare_written(seen->cuda, release->cuda);
    gboolean may_be_newer = machine->compat || !img_gpus_limit(workspace, machine, NULL);
    if (order == 0 || (order > 0 && may_be_newer))
        return NULL;
    return g_strdup_printf("its driver is for CUDA %s, and %s is for %s", seen->cuda,
                           machine->driver, release->cuda);
}

char *img_machine_mismatch(const ImgWorkspace *workspace, const ImgMachine *machine,
                           const ImgSeenGpu *seen)
{
    g_autoptr(ImgList) gpus = img_gpus_of_machine(workspace, machine);
    if (seen->arch && gpus->len > 0 &&
        !img_list_has(gpus, seen->arch + strcspn(seen->arch, G_CSET_DIGITS)))
        return g_strdup_printf("its GPU is %s, not %s", seen->arch, machine->arch);
    return machine->driver ? compare_drivers(workspace, machine, seen) : NULL;
}

/* A compat driver runs more than the kernel's module tells of. */
const char *img_machine_driver_like(const ImgWorkspace *workspace, const ImgSeenGpu *seen)
{
    const ImgCudaRelease *release =
        seen->cuda ? img_gpus_cuda_release(workspace, seen->cuda) : NULL;
    if (!release ||
        (seen->driver && img_gpus_release_of_driver(workspace, seen->driver) == release))
        return seen->driver;
    return release->driver;
}
