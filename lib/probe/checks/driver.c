/* The host's driver will be the one that is found. This runs with no GPU attached, so any libcuda
 * in sight belongs to the image. */
#include "probe/checks/checks.h"

#include <sys/stat.h>

static void check_folder(const char *folder, const char *origin)
{
    const char *real = img_path_real(folder);
    if (!real || !img_path_first(real, "/libcuda.so*"))
        return;
    if (g_str_has_suffix(real, "/stubs"))
        img_say_failed(img_format("the stubs in %s are on the loader's path", folder), origin,
                       "error 34: CUDA driver is a stub library",
                       "take the folder out; for linking, LIBRARY_PATH is enough");
    else if (img_text_matches(".*/compat(/.*)?", real))
        img_say_failed(
            img_format("the compat driver in %s is always ahead of the host's", folder), origin,
            "error 803 on hosts with a newer driver",
            "take the folder out; NVIDIA's container runtime adds it where it is needed");
}

static void check_search_path(void)
{
    g_autoptr(GPtrArray) folders = img_split(img_variable("LD_LIBRARY_PATH"), ":");
    img_foreach (const char *, folder, folders)
        check_folder(folder, "LD_LIBRARY_PATH");
    g_autoptr(GPtrArray) files = img_path_glob("/etc", "/{ld.so.conf,ld.so.conf.d/*.conf}");
    img_foreach (const char *, file, files) {
        g_autofree char *text = img_path_read(file);
        g_autoptr(GPtrArray) lines = img_split(text, "\r\n");
        img_foreach (const char *, line, lines)
            check_folder(img_group("\\s*(/[^#]*?)\\s*(?:#.*)?", line, 0), file);
    }
}

static gboolean is_empty(const char *path)
{
    struct stat status;
    return stat(path, &status) != 0 || status.st_size == 0;
}

/* What only ld.so.cache names does not count: the container runtime writes that file anew. */
static void check_baked(const ImgImage *image)
{
    g_autoptr(GPtrArray) files = img_image_libraries_named(
        image, "lib(cuda|nvidia-ml|nvidia-ptxjitcompiler)\\.so\\.[0-9].*");
    const char *found = img_path_real(img_loader_find(image->loader, "libcuda.so.1", NULL));
    img_foreach (const char *, file, files) {
        if (img_path_real(file) != found &&
            !img_text_matches("/(usr/)?lib(64)?/.*|/usr/local/(nvidia|lib)/.*", file))
            continue;
        if (img_text_has("-packages/|/compat/", img_path_real(file)))
            continue;
        img_say_failed("a driver file is baked into the image", file,
                       "error 34 or 803, or 'file exists' when the container starts",
                       is_empty(file)
                           ? "remove it; the classic builder leaves such empty files where "
                             "NVIDIA's runtime is the engine's default, and BuildKit does not"
                           : "remove it, and the package that brought it");
    }
}

static void check_compat(void)
{
    g_autoptr(GPtrArray) drivers = img_path_glob("/usr/local/cuda/compat", "/{,*/}libcuda.so.*");
    img_foreach (const char *, driver, drivers) {
        if (!is_empty(driver))
            return;
    }
    if (img_variable("COMPAT_FOR"))
        img_say_failed(img_format("the fleet's %s needs a compat driver, and the image has none",
                                  img_variable("COMPAT_FOR")),
                       "/usr/local/cuda/compat",
                       "undefined symbols, or error 35, on those machines only",
                       "install a cuda-compat package that holds its libraries");
    else if (img_path_search("/var/lib/dpkg/status", "^Package: (cuda-compat)"))
        img_say_warned("cuda-compat is installed, but holds no driver", "/usr/local/cuda/compat",
                       "failures on hosts with an older driver", "reinstall it");
}

void img_check_driver(ImgImage *image)
{
    check_search_path();
    check_baked(image);
    check_compat();
    img_say_passed("nothing stands ahead of the host's driver");
}
