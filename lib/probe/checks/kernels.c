/* The GPU code that the image ships can run on every machine of the fleet: on its GPU, and under
 * its driver. NVIDIA's own libraries and tools are left out: they cover what their toolkit does. */
#include "probe/checks/checks.h"
#include "probe/choice.h"
#include "probe/fleet.h"
#include "probe/optional.h"
#include "probe/targets.h"

typedef struct {
    const char *path;
    GArray *targets; /* Of ImgGpuTarget. */
    guint cuda;      /* The major version that it was built for; 0 if nothing tells. */
} Code;

static void code_free(Code *code)
{
    g_array_unref(code->targets);
    g_free(code);
}

static GArray *read_targets(const ImgBinary *binary, const char *path)
{
    if (binary->fatbin.size > 0 || !img_text_has("\\.(ptx|cubin)$", path))
        return img_targets_read(binary->fatbin);
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_file_get_contents(path, &bytes, &size, NULL);
    if (g_str_has_suffix(path, ".ptx"))
        return img_targets_read_ptx(bytes);
    return img_targets_read_cubin((ImgSpan){(guint8 *)bytes, size});
}

static Code *read_code(const ImgImage *image, const char *path)
{
    const ImgBinary *binary = img_loader_open(image->loader, path);
    GArray *targets = read_targets(binary, path);
    return img_new(Code, path, targets,
                   MAX(img_binary_linked_cuda(binary), img_targets_cuda(targets)));
}

/* Of Code: each file with kernels, and each of Python's that has CUDA's libraries do its work. */
static GPtrArray *find_code(const ImgImage *image)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_copy(image->gpu_code, NULL, NULL);
    img_foreach (const ImgPython *, python, image->pythons) {
        img_foreach (const char *, path, python->libraries) {
            if (img_binary_linked_cuda(img_loader_open(image->loader, path)) > 0)
                img_add_once(paths, path);
        }
    }
    GPtrArray *all = img_array_new(code_free);
    img_foreach (const char *, path, paths) {
        if (!img_image_is_nvidias(image, path) && !img_choice_passes_over(image, path))
            g_ptr_array_add(all, read_code(image, path));
    }
    return all;
}

static gboolean suits_driver(const Code *code, const ImgFleetMachine *machine)
{
    return !machine->cuda || code->cuda <= img_number(machine->cuda);
}

static gboolean runs_on(const Code *code, const ImgFleetMachine *machine)
{
    if (!suits_driver(code, machine))
        return FALSE;
    return code->targets->len == 0 || machine->gpu == 0 ||
           img_targets_run_on(code->targets, machine->gpu, machine->ptx);
}

static const char *package_of(const ImgImage *image, const char *path)
{
    const ImgPython *python = img_image_python_of(image, path);
    return python ? img_python_outer_package(python, path) : NULL;
}

static gboolean is_specialised(const GArray *targets)
{
    for (guint i = 0; i < targets->len; i++) {
        if (!g_array_index(targets, ImgGpuTarget, i).code.suffix)
            return FALSE;
    }
    return targets->len > 0;
}

/* Packages ship a build for each generation, or kernels for one GPU beside general ones, and choose
 * among them at run time. A single digit names neither a generation nor a CUDA. */
static gboolean has_alternative(const ImgImage *image, const GPtrArray *all, const Code *code,
                                const ImgFleetMachine *machine)
{
    const char *package = is_specialised(code->targets) ? package_of(image, code->path) : NULL;
    const char *pattern =
        img_text_has("[0-9]{2}", code->path) ? img_path_without_numbers(code->path) : NULL;
    img_foreach (const Code *, other, all) {
        if (!runs_on(other, machine) || (other->targets->len == 0) != (code->targets->len == 0))
            continue;
        if (img_path_without_numbers(other->path) == pattern ||
            (package && package_of(image, other->path) == package))
            return TRUE;
    }
    return FALSE;
}

static void report(const Code *code, const ImgFleetMachine *machine)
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
static void hold_against_fleet(const ImgImage *image, const GPtrArray *all, const Code *code,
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
    g_autoptr(GPtrArray) all = find_code(image), fleet = img_fleet_read();
    g_autoptr(GPtrArray) optional = g_ptr_array_new();
    img_foreach (const Code *, code, all)
        hold_against_fleet(image, all, code, fleet, optional);
    if (optional->len > 0)
        img_say_warned(img_format("optional kernels cannot run: %s", img_list_words(optional, 3)),
                       NULL, NULL, NULL);
    img_say_passed("%u files with GPU code suit the fleet", all->len);
}
