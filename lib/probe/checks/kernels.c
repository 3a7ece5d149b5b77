/* The GPU code that the image ships can run on every machine of the fleet: on its GPU, and under
 * its driver. NVIDIA's own libraries and tools are left out: they cover what their toolkit does. */
#include "probe/checks/checks.h"
#include "probe/code.h"
#include "probe/fleet.h"
#include "probe/optional.h"

static gboolean suits_driver(const ImgCode *code, const ImgFleetMachine *machine)
{
    return !machine->cuda || code->cuda <= img_number(machine->cuda);
}

static gboolean runs_on(const ImgCode *code, const ImgFleetMachine *machine)
{
    if (!suits_driver(code, machine))
        return FALSE;
    return code->targets->len == 0 || machine->gpu == 0 ||
           img_targets_run_on(code->targets, machine->gpu, machine->ptx);
}

static gboolean has_alternative(const ImgImage *image, const GPtrArray *all, const ImgCode *code,
                                const ImgFleetMachine *machine)
{
    g_autoptr(GPtrArray) others = img_code_list_alternatives(image, all, code);
    img_foreach (const ImgCode *, other, others) {
        if (runs_on(other, machine))
            return TRUE;
    }
    return FALSE;
}

static void report(const ImgCode *code, const ImgFleetMachine *machine)
{
    const char *name = img_path_name(code->path), *targets = img_targets_describe(code->targets);
    if (!suits_driver(code, machine))
        img_fleet_say_too_old(machine, name, code->cuda, code->path);
    else if (img_targets_run_on(code->targets, machine->gpu, G_MAXUINT))
        img_say_failed(
            img_format("%s has code for %s, so the fleet's '%s' (sm_%u) must compile its "
                       "PTX, which is too new for driver %s",
                       name, targets, machine->name, machine->gpu, machine->driver),
            code->path, "the provided PTX was compiled with an unsupported toolchain",
            img_format("build it for sm_%u, or with CUDA %s or older; or update that driver",
                       machine->gpu, machine->cuda));
    else
        img_say_failed(img_format("%s has code for %s only, and the fleet has sm_%u", name, targets,
                                  machine->gpu),
                       code->path, "no kernel image is available for execution on the device",
                       img_format("install a build for sm_%u, or one with PTX", machine->gpu));
}

/* Machines that differ only in what does not matter to @code make one finding. */
static void hold_against_fleet(const ImgImage *image, const GPtrArray *all, const ImgCode *code,
                               const GPtrArray *fleet, GPtrArray *optional)
{
    g_autoptr(GPtrArray) reported = g_ptr_array_new();
    img_foreach (const ImgFleetMachine *, machine, fleet) {
        if (machine->gpu > 0 && runs_on(code, machine))
            img_say_use(
                img_format("%s on sm_%u", img_image_name_file(image, code->path), machine->gpu),
                NULL);
        const char *where = suits_driver(code, machine) ? img_format("sm_%u", machine->gpu)
                                                        : img_format("driver %s", machine->driver);
        if (runs_on(code, machine) || g_ptr_array_find(reported, where, NULL) ||
            has_alternative(image, all, code, machine))
            continue;
        img_add_once(reported, where);
        img_say_use(img_format("%s on sm_%u", img_image_name_file(image, code->path), machine->gpu),
                    img_format("it has no code for %s", where));
        if (img_optional_file(image, code->path))
            img_add_once(optional, img_format("%s on %s", img_path_name(code->path), where));
        else
            report(code, machine);
    }
}

void img_check_kernels(ImgImage *image)
{
    g_autoptr(GPtrArray) all = img_code_find(image), fleet = img_fleet_read();
    g_autoptr(GPtrArray) optional = g_ptr_array_new();
    img_foreach (const ImgCode *, code, all)
        hold_against_fleet(image, all, code, fleet, optional);
    if (optional->len > 0)
        img_say_warned(img_format("optional kernels cannot run: %s", img_list_words(optional, 3)),
                       NULL, NULL, NULL);
    img_say_passed("%u files with GPU code suit the fleet", all->len);
}
