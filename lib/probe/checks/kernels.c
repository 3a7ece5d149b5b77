/* The GPU code that the image ships can run on every machine of the fleet. NVIDIA's own libraries
 * and tools are left out: they cover what their toolkit does. */
#include "probe/checks/checks.h"
#include "probe/import.h"
#include "probe/targets.h"

#define NVIDIAS ".*/(nsight[^/]*|compute-sanitizer|nvidia)/.*"

static GArray *targets_of(const ImgImage *image, const char *path)
{
    return img_targets_read(img_loader_open(image->loader, path)->fatbin);
}

static const char *package_of(const ImgImage *image, const char *path)
{
    const ImgPython *python = img_image_python_of(image, path);
    return python ? img_python_outer_package(python, path) : NULL;
}

static gboolean is_specialised(const GArray *targets)
{
    for (guint i = 0; i < targets->len; i++) {
        if (!g_array_index(targets, ImgGpuTarget, i).suffix)
            return FALSE;
    }
    return TRUE;
}

/* Packages ship a build for each generation, or kernels for one GPU beside general ones, and choose
 * among them at run time. */
static gboolean has_alternative(const ImgImage *image, const GPtrArray *files, const char *path,
                                guint gpu)
{
    g_autoptr(GArray) own = targets_of(image, path);
    const char *package = is_specialised(own) ? package_of(image, path) : NULL;
    img_foreach (const char *, other, files) {
        if (img_path_without_numbers(other) != img_path_without_numbers(path) &&
            (!package || package_of(image, other) != package))
            continue;
        g_autoptr(GArray) targets = targets_of(image, other);
        if (img_targets_any_runs_on(targets, gpu))
            return TRUE;
    }
    return FALSE;
}

void img_check_kernels(ImgImage *image)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new(), fleet = img_image_fleet(),
                         optional = g_ptr_array_new();
    img_foreach (const char *, path, image->tree->libraries) {
        const ImgBinary *binary = img_loader_open(image->loader, path);
        if (binary && binary->fatbin.size > 0 &&
            img_roles_find(image->roles, path) == IMG_ROLE_NONE && !img_text_matches(NVIDIAS, path))
            g_ptr_array_add(files, (void *)path);
    }
    img_foreach (const char *, path, files) {
        g_autoptr(GArray) targets = targets_of(image, path);
        ImgPython *python = img_image_python_of(image, path);
        img_foreach (void *, machine, targets->len > 0 ? fleet : NULL) {
            guint gpu = GPOINTER_TO_UINT(machine);
            if (img_targets_any_runs_on(targets, gpu))
                continue;
            if (has_alternative(image, files, path, gpu) ||
                (python && img_import_is_spare(image, python, path)))
                img_add_once(optional, img_format("%s on sm_%u", img_path_name(path), gpu));
            else
                img_say_failed(img_format("%s has code for %s only, and the fleet has sm_%u",
                                          img_path_name(path), img_targets_describe(targets), gpu),
                               path, "no kernel image is available for execution on the device",
                               img_format("install a build for sm_%u, or one with PTX", gpu));
        }
    }
    if (optional->len > 0)
        img_say_warned(img_format("optional kernels cannot run: %s", img_list_words(optional, 3)),
                       NULL, NULL, NULL);
    img_say_passed("%u libraries with GPU code suit the fleet", files->len);
}
